/* Builds one level of a load profile from a trace. */
#include "load_capture/trace.h"

#include "base/text.h"
#include "client/energy.h"
#include "load/worker_pool.h"
#include "load_capture/memory_model.h"
#include "output/json.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LAST_BIN = MAX_BINS - 1 };

/* A last step shorter than this fraction of the others is merged into the previous one. */
#define MIN_LAST_STEP 0.5

/* Tick-based accounting can make one busy CPU look this much more than one. */
#define BUSY_MARGIN 0.1

/* An idle CPU's caches are flushed, or filled by other guests, which the probe would count. */
#define MIN_PROBED_BUSY_SHARE 0.5

/* Each event uses the first of its rows that was recorded: a counter, or the difference of two. */
static const struct {
    size_t event;
    const char *plus, *minus;
} input_meters[] = {
    {PRONY_INSTRUCTIONS, "instructions"},
    {PRONY_FLOPS, "flops"},
    {PRONY_BRANCH_MISSES, "branch_misses"},
    {PRONY_L2_HITS, "r0143"},
    {PRONY_L2_HITS, "l1_dcache_load_misses", "llc_loads"},
    {PRONY_L3_HITS, "r0243"},
    {PRONY_L3_HITS, "llc_loads", "llc_load_misses"},
    {PRONY_L3_MISSES, "r4843"},
    {PRONY_L3_MISSES, "llc_load_misses"},
    {PRONY_L3_MISSES, "misses"},
    {PRONY_MEM_READ, "mem_read_bytes"},
    {PRONY_MEM_WRITE, "mem_write_bytes"},
    {PRONY_CONTEXT_SWITCHES, "context_switches"},
    {PRONY_PAGE_FAULTS, "page_faults"},
    {PRONY_INTERRUPTS, "interrupts"},
    {PRONY_SYSCALLS, "syscalls"},
};

#define OTHER_INPUT_METERS "user_s system_s busy_s clock_mhz energy_j platform_energy_j"

struct profile_builder {
    const struct time_bins *bins;
    const char *scope;
    const struct binned_meter *plus[PRONY_MAX_EVENTS], *minus[PRONY_MAX_EVENTS];
    const struct binned_meter *user, *system, *clock;
    bool has_user_cycles, has_system_cycles;
    double fallback_mhz;
};

bool is_input_meter(const char *name)
{
    if (!starts_with(name, "cmd.") && !starts_with(name, "system."))
        return false;
    const char *quantity = strchr(name, '.') + 1;
    const char *plain = quantity + (starts_with(quantity, "user_") ? strlen("user_") : 0);
    for (size_t i = 0; i < LENGTH(input_meters); i++)
        if (strcmp(plain, input_meters[i].plus) == 0)
            return true;
    return has_word(OTHER_INPUT_METERS, quantity);
}

/* Prefers the count of user space alone. */
static const struct binned_meter *find(const struct time_bins *bins, const char *scope,
                                       const char *name)
{
    char user[METER_NAME_SIZE], whole[METER_NAME_SIZE];
    text_format(user, sizeof user, "%s.user_%s", scope, name);
    text_format(whole, sizeof whole, "%s.%s", scope, name);
    const struct binned_meter *binned = time_bins_find(bins, user);
    return binned ? binned : time_bins_find(bins, whole);
}

static void find_inputs(struct profile_builder *builder)
{
    const struct time_bins *bins = builder->bins;
    builder->scope =
        time_bins_find(bins, "cmd.user_s") || find(bins, "cmd", "instructions") ? "cmd" : "system";
    for (size_t i = 0; i < LENGTH(input_meters); i++) {
        size_t event = input_meters[i].event;
        const char *scope = starts_with(input_meters[i].plus, "mem_") ? "system" : builder->scope;
        const char *minus_name = input_meters[i].minus;
        const struct binned_meter *minus = minus_name ? find(bins, scope, minus_name) : NULL;
        if (!builder->plus[event] && (minus || !minus_name)) {
            builder->plus[event] = find(bins, scope, input_meters[i].plus);
            builder->minus[event] = minus;
        }
    }
    builder->user = find(bins, builder->scope, "user_s");
    builder->user = builder->user ? builder->user : find(bins, builder->scope, "busy_s");
    builder->system = find(bins, builder->scope, "system_s");
    builder->clock = time_bins_find(bins, "system.clock_mhz");

    const struct binned_meter *instructions = builder->plus[PRONY_INSTRUCTIONS];
    builder->has_user_cycles = builder->user && !instructions;
    builder->has_system_cycles =
        builder->system && (!instructions || strstr(instructions->record.name, ".user_") ||
                            starts_with(instructions->record.note, "user"));
}

/* A gap is filled with the meter's overall mean. */
static double rate_in(const struct binned_meter *binned, size_t first, size_t last)
{
    double rate = binned ? binned_meter_rate(binned, first, last) : 0;
    return isnan(rate) ? binned_meter_rate(binned, 0, LAST_BIN) : rate;
}

/* Returns the mean number of busy CPUs in the step. */
static double fill_step(const struct profile_builder *builder, size_t first, size_t last,
                        struct load_step *step)
{
    for (size_t event = 0; event < PRONY_MAX_EVENTS; event++)
        if (builder->plus[event])
            step->rates[event] = fmax(0, rate_in(builder->plus[event], first, last) -
                                             rate_in(builder->minus[event], first, last));
    double hz =
        1e6 * (builder->clock ? rate_in(builder->clock, first, last) : builder->fallback_mhz);
    double user = rate_in(builder->user, first, last),
           system = rate_in(builder->system, first, last);
    step->rates[USER_CYCLES] = builder->has_user_cycles ? user * hz : 0;
    step->rates[SYSTEM_CYCLES] = builder->has_system_cycles ? system * hz : 0;
    return user + system;
}

/* Returns why the probe's readings cannot be used, or NULL. */
static const char *add_probed_memory(const struct profile_builder *builder,
                                     const struct load_trace *trace, struct load_level *level)
{
    if (!trace->is_probed)
        return *trace->probe_failure ? trace->probe_failure : NULL;

    double user = rate_in(builder->user, 0, LAST_BIN);
    double cpus = user + rate_in(builder->system, 0, LAST_BIN), cycles = 0, squares = 0;
    for (const struct load_step *step = level->steps; step < level->steps + level->step_count;
         step++) {
        double rate = step->rates[USER_CYCLES] + step->rates[SYSTEM_CYCLES];
        cycles += rate * step->seconds;
        squares += rate * rate * step->seconds;
    }

    /* The probe sees the steps in proportion to their load. */
    double probed_load = cpus * squares * load_level_mean(level).seconds / (cycles * cycles);
    double busy_share = probed_load / fmin((double)level->workers, (double)trace->probed_cores);
    if (!(busy_share >= MIN_PROBED_BUSY_SHARE && user > 0))
        return "the probe needs a workload that keeps its CPUs at least half busy";
    struct memory_evidence evidence = {trace->evictions, user / cpus, busy_share, cpus,
                                       trace->resident_bytes};
    memory_model_apply(&trace->calibration, &evidence, level);
    return level->is_probed ? NULL
                            : "the probe cannot tell its loads from the kernel's work for it";
}

static void warn_of_memory(const struct profile_builder *builder, const char *probe_failure,
                           json_t *warnings)
{
    bool has_memory = false;
    for (size_t event = PRONY_L2_HITS; event <= PRONY_MEM_WRITE; event++)
        has_memory |= builder->plus[event] != NULL;
    if (probe_failure)
        json_append_printf(warnings,
                           "cannot tell how the workload uses caches and memory, so a replay will "
                           "not reproduce that, or its power: %s",
                           probe_failure);
    else if (!has_memory)
        json_append_printf(warnings,
                           "no cache or memory events were counted, so a replay will match CPU "
                           "time and the kernel's counts but will not reproduce power; "
                           "clone on a machine with a PMU for that");
}

static void warn_of_cycles(const struct profile_builder *builder, json_t *warnings)
{
    if (!builder->clock && (builder->has_user_cycles || builder->has_system_cycles))
        json_append_printf(warnings,
                           "the real clock was not measured, so cycles are estimated at %.0f MHz",
                           builder->fallback_mhz);
    if (builder->user && !builder->system && builder->has_user_cycles)
        json_append_printf(warnings, "the recording does not separate user from system time, "
                                     "so all of it counts as user time");
}

static size_t workers_for(const struct load_trace *trace, double peak_cpus)
{
    double workers = fmax(ceil(peak_cpus - BUSY_MARGIN), (double)trace->active_threads);
    double cpus = trace->cpu_count ? (double)trace->cpu_count : MAX_WORKERS;
    return (size_t)fmax(1, fmin(fmin(workers, cpus), MAX_WORKERS));
}

/* A recording may hold any values, so reject those that replay would refuse. */
static int check_plausible(const struct load_level *level)
{
    if (level->power_w > MAX_POWER_W)
        return fail(-ERANGE, "a power of %.3g W is implausible", level->power_w);
    for (size_t i = 0; i < level->step_count; i++)
        for (size_t quantity = 0; quantity < LOAD_QUANTITIES; quantity++) {
            double rate = level->steps[i].rates[quantity];
            if (!(rate >= 0 && rate <= MAX_RATE))
                return fail(-ERANGE, "a rate of %.3g %s per second is implausible", rate,
                            load_quantity_name(quantity));
        }
    return 0;
}

static bool has_risen(const void *bins, const char *name)
{
    return binned_meter_rate(time_bins_find(bins, name), 0, LAST_BIN) > 0;
}

int build_profile(const struct load_trace *trace, struct load_level *level, json_t *warnings)
{
    const struct time_bins *bins = &trace->bins;
    struct profile_builder builder = {bins, .fallback_mhz = trace->base_mhz};
    find_inputs(&builder);
    if (!builder.user && !builder.plus[PRONY_INSTRUCTIONS])
        return fail(-ENODATA, "there is no work to clone: that requires two samples of cmd.user_s, "
                              "system.busy_s or a count of instructions");
    if ((builder.has_user_cycles || builder.has_system_cycles) && !builder.clock &&
        !(trace->base_mhz > 0))
        return fail(-ENODATA, "CPU time cannot be converted to cycles without system.clock_mhz");
    if (bins->step_s > MAX_STEP_S / 2)
        return fail(-E2BIG, "the trace lasts %.3g days, which is too long", bins->end_s / 86400);

    enum energy_kind kind = choose_energy(has_risen, bins);
    level->power_w =
        kind == ENERGY_BY_MODEL
            ? NAN
            : binned_meter_rate(time_bins_find(bins, energy_meters[kind].energy), 0, LAST_BIN);
    level->step_count = (size_t)fmax(1, floor(bins->end_s / bins->step_s + 1 - MIN_LAST_STEP));
    level->steps = must(calloc(level->step_count, sizeof *level->steps));

    double peak_cpus = 0;
    for (size_t i = 0; i < level->step_count; i++) {
        bool is_last = i + 1 == level->step_count;
        double seconds = is_last ? bins->end_s - (double)i * bins->step_s : bins->step_s;
        level->steps[i].seconds = fmax(seconds, MIN_STEP_S);
        peak_cpus =
            fmax(peak_cpus, fill_step(&builder, i, is_last ? LAST_BIN : i, &level->steps[i]));
    }
    level->workers = workers_for(trace, peak_cpus);
    level->core = trace->core;
    const char *probe_failure = add_probed_memory(&builder, trace, level);
    if (!level->is_probed)
        warn_of_memory(&builder, probe_failure, warnings);
    warn_of_cycles(&builder, warnings);
    return check_plausible(level);
}
