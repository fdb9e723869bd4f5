#include "profile/weighing.h"

#include "base/text.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A total that is less than this part of the samples' time is too coarse to correct them. */
#define LEAST_CREDIBLE_TOTAL 0.5

/* The kernel's total decides what a sample is worth. The samples may exceed it, because their clock
 * runs on while the hypervisor steals the CPU. */
static void reconcile_time(struct profile *profile)
{
    double period_s = profile->attribution.period_s, samples = (double)profile->samples;
    double total_s = profile->totals.cpu_s, gap_s = total_s - samples * period_s;
    profile->has_total = total_s >= LEAST_CREDIBLE_TOTAL * samples * period_s && profile->finished;
    bool has_gap = profile->has_total && (gap_s >= period_s || samples == 0);
    profile->sample_s = profile->has_total && !has_gap ? total_s / samples : period_s;
    profile->unsampled_s = has_gap ? gap_s : 0;
    profile->unsampled_kernel_s =
        profile->includes_kernel ? 0
                                 : fmin(profile->unsampled_s, fmax(profile->totals.system_s, 0));
}

static void add_tally(struct stack_tally *sum, const struct stack_tally *tally)
{
    sum->samples += tally->samples;
    sum->joules += tally->joules;
    for (size_t i = 0; i < CONTENTION_CAUSES; i++) {
        sum->readings[i].samples += tally->readings[i].samples;
        sum->readings[i].sum += tally->readings[i].sum;
    }
}

/* Returns the tallies of the profile's nodes, to be freed. */
static struct stack_tally *export_stacks(struct profile *profile, struct stack_recorder *recorder)
{
    const struct attribution *attribution = &profile->attribution;
    struct stack_export export = {recorder, &profile->calls};
    struct stack_tally *tallies = NULL;
    size_t count = 0;
    for (uint32_t node = 0; node < attribution->tally_count; node++) {
        if (attribution->tallies[node].samples == 0)
            continue;
        uint32_t copy = stack_recorder_export(&export, node);
        while (!tallies || count < profile->calls.node_count)
            PUSH(tallies, count);
        add_tally(&tallies[copy], &attribution->tallies[node]);
    }
    stack_export_free(&export);
    return tallies;
}

static double joules_of(const struct profile *profile, double cpu_s, double attributed_j)
{
    return profile->energy_kind == ENERGY_BY_MODEL ? modelled_energy(&profile->model, cpu_s).value
                                                   : attributed_j;
}

/* Contention is judged for all the lines of a stack's functions together. */
static void weigh_stacks(struct profile *profile, const struct stack_tally *tallies)
{
    const struct call_tree *calls = &profile->calls;
    struct stack_tally *pooled = must(calloc(calls->node_count + 1, sizeof *pooled));
    for (size_t node = 0; node < calls->node_count; node++)
        add_tally(&pooled[calls->nodes[node].canonical], &tallies[node]);

    for (size_t node = 0; node < calls->node_count; node++) {
        struct stack_weights *weights = PUSH(profile->weights, profile->weight_count);
        if (tallies[node].samples == 0)
            continue;
        double cpu_s = (double)tallies[node].samples * profile->sample_s;
        weights->of[WEIGHT_TIME] = cpu_s;
        weights->of[WEIGHT_ENERGY] = joules_of(profile, cpu_s, tallies[node].joules);
        contended_fractions(profile->attribution.readings,
                            pooled[calls->nodes[node].canonical].readings, weights->by_cause);
        for (size_t i = 0; i < CONTENTION_CAUSES; i++) {
            weights->by_cause[i] = round(weights->by_cause[i] * cpu_s * 1e6) / 1e6;
            weights->of[WEIGHT_CONTENTION] += weights->by_cause[i];
        }
    }
    free(pooled);
}

static void add_unsampled_stack(struct profile *profile, uint32_t parent, const char *label,
                                double cpu_s, double joules)
{
    struct call_tree *calls = &profile->calls;
    if (cpu_s < 1e-6)
        return;
    uint32_t node = call_tree_child(calls, parent, call_tree_label(calls, label));
    while (profile->weight_count <= node)
        PUSH(profile->weights, profile->weight_count);
    profile->weights[node].of[WEIGHT_TIME] += cpu_s;
    profile->weights[node].of[WEIGHT_ENERGY] +=
        joules_of(profile, cpu_s, joules * cpu_s / profile->unsampled_s);
}

/* It gets its part of the program's energy, as far as the samples have not taken that. */
static void add_unsampled(struct profile *profile, bool is_one_process)
{
    if (profile->unsampled_s == 0)
        return;
    double share_j = fmin(profile->totals.energy_j, profile->attribution.metered_j);
    double joules = fmin(share_j * profile->unsampled_s / profile->totals.cpu_s,
                         share_j - total_weight(profile, WEIGHT_ENERGY));
    joules = joules > 1e-6 ? joules : 0;

    size_t roots = 0;
    for (size_t node = 0; node < profile->calls.node_count; node++)
        roots += profile->calls.nodes[node].parent == NONE;
    uint32_t parent = is_one_process && roots == 1 ? 0 : NONE;
    add_unsampled_stack(profile, parent, UNSAMPLED_KERNEL, profile->unsampled_kernel_s, joules);
    add_unsampled_stack(profile, parent, UNSAMPLED,
                        profile->unsampled_s - profile->unsampled_kernel_s, joules);
}

static int by_samples(const void *left, const void *right)
{
    const struct thread_tally *a = left, *b = right;
    return a->samples != b->samples ? (a->samples < b->samples ? 1 : -1) : a->tid - b->tid;
}

/* Python runs no generated code until it is asked for a perf map. */
static bool has_unnamed_python(const struct profile *profile)
{
    const struct call_tree *calls = &profile->calls;
    double interpreted_s = 0;
    for (uint32_t node = 0; node < calls->node_count; node++) {
        const struct function *function = &calls->functions[function_at(calls, node)];
        if (starts_with(function->name, PYTHON_PREFIX))
            return false;
        if (function->object && strcmp(function->name, "_PyEval_EvalFrameDefault") == 0 &&
            jit_runtime_of(function->object) == RUNTIME_PYTHON)
            interpreted_s += node_weight(profile, node, WEIGHT_TIME);
    }
    return interpreted_s > WARNING_FRACTION * total_weight(profile, WEIGHT_TIME);
}

static json_t *naming_warnings(const struct profile *profile, const struct stack_recorder *recorder)
{
    json_t *warnings = must(json_array());
    jit_code_add_warnings(&recorder->jit, (uint64_t)(WARNING_FRACTION * (double)profile->samples),
                          warnings);
    if (json_array_size(warnings) == 0 && has_unnamed_python(profile))
        json_append_printf(warnings, "to name Python's functions, %s",
                           jit_runtime_remedy(RUNTIME_PYTHON));
    if (recorder->kernel_read_ns && recorder->kernel.by_address.count == 0)
        json_append_printf(warnings, "kernel functions have no names, since /proc/kallsyms gives "
                                     "this user no addresses; that takes CAP_SYSLOG, and "
                                     "kernel.kptr_restrict below 2");
    return warnings;
}

void profile_weigh(struct profile *profile, struct stack_recorder *recorder)
{
    profile_clear_stacks(profile);
    reconcile_time(profile);
    struct stack_tally *tallies = export_stacks(profile, recorder);
    if (tallies)
        weigh_stacks(profile, tallies);
    free(tallies);
    add_unsampled(profile, profile->follows_tree && recorder->processes.process_count == 1);

    for (size_t i = 0; i < recorder->thread_count; i++)
        *PUSH(profile->threads, profile->thread_count) = recorder->threads[i];
    if (profile->thread_count > 0)
        qsort(profile->threads, profile->thread_count, sizeof *profile->threads, by_samples);

    profile->truncated = recorder->truncated;
    profile->calls.full |= recorder->calls.full;
    profile->naming_warnings = naming_warnings(profile, recorder);
}
