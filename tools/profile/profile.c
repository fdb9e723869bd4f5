#include "profile/profile.h"

#include "base/text.h"
#include "output/format.h"
#include "output/json.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

/* Time without samples is worth a warning from this fraction of the total, and this length. */
#define NOTABLE_UNSAMPLED_FRACTION 0.1
#define NOTABLE_UNSAMPLED_S        0.05

const struct weight_kind weight_kinds[] = {
    [WEIGHT_TIME] = {"time", "cpu_s", "CPU time", "s", ""},
    [WEIGHT_ENERGY] = {"energy", "energy_estimate_j", "Energy", "J", "~"},
    [WEIGHT_CONTENTION] = {"contention", "contention_s", "Contention", "s", ""},
};

void profile_clear_stacks(struct profile *profile)
{
    call_tree_free(&profile->calls);
    free(profile->weights);
    free(profile->threads);
    json_decref(profile->naming_warnings);
    profile->calls = (struct call_tree){0};
    profile->weights = NULL;
    profile->threads = NULL;
    profile->naming_warnings = NULL;
    profile->weight_count = profile->thread_count = 0;
}

void profile_free(struct profile *profile)
{
    profile_clear_stacks(profile);
    free(profile->subject);
    json_decref(profile->subject_warnings);
    attribution_free(&profile->attribution);
}

bool profile_has_weight(const struct profile *profile, enum weight weight)
{
    if (weight == WEIGHT_ENERGY)
        return profile->energy_kind == ENERGY_BY_MODEL || profile->attribution.metered_j > 0;
    const struct run_readings *readings = profile->attribution.readings;
    return weight == WEIGHT_TIME || readings[CAUSE_CORE].all.samples > 0 ||
           readings[CAUSE_MEMORY].all.samples > 0;
}

double node_weight(const struct profile *profile, uint32_t node, enum weight weight)
{
    return profile->weights[node].of[weight];
}

double total_weight(const struct profile *profile, enum weight weight)
{
    double total = 0;
    for (uint32_t node = 0; node < profile->calls.node_count; node++)
        total += node_weight(profile, node, weight);
    return total;
}

void contention_by_cause(const struct profile *profile, double parts[CONTENTION_CAUSES])
{
    for (size_t i = 0; i < CONTENTION_CAUSES; i++) {
        parts[i] = 0;
        for (size_t node = 0; node < profile->weight_count; node++)
            parts[i] += profile->weights[node].by_cause[i];
    }
}

struct estimate energy_range(const struct profile *profile)
{
    if (profile->energy_kind == ENERGY_BY_MODEL)
        return modelled_energy(&profile->model, total_weight(profile, WEIGHT_TIME));
    return (struct estimate){.low = profile->attribution.min_j,
                             .high = profile->attribution.metered_j};
}

static char *energy_remark(const struct profile *profile)
{
    struct estimate range = energy_range(profile);
    if (profile->energy_kind == ENERGY_BY_MODEL)
        return text_new("estimate at the wall, %s to %s; this machine has no energy sensor, so it "
                        "is proportional to CPU time",
                        format_value(range.low, "J").text, format_value(range.high, "J").text);
    if (!profile_has_weight(profile, WEIGHT_ENERGY))
        return text_new("%s has not increased yet", energy_meters[profile->energy_kind].energy);
    return text_new("estimate of its share of the %s measured, at least %s; the rest went to "
                    "other work, or was used while it did not run",
                    format_value(range.high, "J").text, format_value(range.low, "J").text);
}

static bool is_contention_negligible(const struct profile *profile)
{
    return total_weight(profile, WEIGHT_CONTENTION) <
           WARNING_FRACTION * total_weight(profile, WEIGHT_TIME);
}

static char *contention_remark(const struct profile *profile)
{
    if (*profile->probe_error)
        return text_new("not probed: %s", profile->probe_error);
    if (!profile_has_weight(profile, WEIGHT_CONTENTION))
        return text_new("the run was too short to probe, or the timer too coarse");
    double parts[CONTENTION_CAUSES], total = total_weight(profile, WEIGHT_CONTENTION);
    contention_by_cause(profile, parts);
    if (total == 0)
        return text_new("probed: no more than usual in the core, the cache or memory");

    char causes[128] = "";
    for (size_t i = 0, length = 0; i < CONTENTION_CAUSES; i++, length = strlen(causes))
        if (profile->attribution.readings[i].all.samples > 0)
            text_format(causes + length, sizeof causes - length, "%s%s %.0f%%", length ? ", " : "",
                        slowdown_cause_name(i), 100 * parts[i] / total);
    return text_new("probed: time lost to more contention than usual (%s)%s", causes,
                    is_contention_negligible(profile) ? "; a value this small may be noise" : "");
}

static char *time_remark(const struct profile *profile)
{
    char coverage[64] = "";
    double unsampled = profile->unsampled_s / total_weight(profile, WEIGHT_TIME);
    if (profile->samples > 0 && unsampled > WARNING_FRACTION)
        text_format(coverage, sizeof coverage, ", for %s of this time",
                    format_value(100 * (1 - unsampled), "%").text);
    return text_new("%s sample%s at %s%s%s", format_value((double)profile->samples, "").text,
                    profile->samples == 1 ? "" : "s",
                    format_value(round(1 / profile->attribution.period_s), "Hz").text, coverage,
                    profile->includes_kernel ? "" : ", in user space only (the kernel needs root)");
}

char *weight_remark(const struct profile *profile, enum weight weight)
{
    if (weight == WEIGHT_ENERGY)
        return energy_remark(profile);
    if (weight == WEIGHT_CONTENTION)
        return contention_remark(profile);
    return time_remark(profile);
}

json_t *profile_warnings(const struct profile *profile)
{
    json_t *warnings = must(json_array());
    double samples = (double)profile->samples, lost = (double)profile->lost;
    if (profile->ending.exit_code)
        json_append_printf(warnings, FAILURE_FORMAT, profile->ending.exit_code);
    if (!profile->finished)
        json_append_printf(warnings, "this was saved while the program was still running");
    else if (samples == 0)
        json_append_printf(warnings, "there are no samples: the program slept, ended too soon, or "
                                     "is a set-user-ID program");
    else if (!profile_has_weight(profile, profile->weight))
        json_append_printf(warnings,
                           "%s is not known, so functions are ranked by time, "
                           "and a folded file is empty",
                           weight_kinds[profile->weight].name);
    else if (profile->weight == WEIGHT_CONTENTION && is_contention_negligible(profile))
        json_append_printf(warnings, "there was hardly any contention, so this ranking may be "
                                     "noise; to see which code a neighbour slows, give "
                                     "--baseline a profile of a quiet run");
    if (lost > WARNING_FRACTION * samples)
        json_append_printf(warnings,
                           "%.0f%% of the samples were lost because they arrived too fast; "
                           "lower --frequency or --stack",
                           100 * lost / (lost + samples));
    double unsampled_s = profile->unsampled_s - profile->unsampled_kernel_s;
    if (samples > 0 && unsampled_s > NOTABLE_UNSAMPLED_S && profile->follows_tree &&
        unsampled_s > NOTABLE_UNSAMPLED_FRACTION * profile->totals.cpu_s)
        json_append_printf(warnings,
                           "%.0f%% of the CPU time has no samples, as happens when processes or "
                           "threads run for less than the sampling period; raise --frequency, or "
                           "use -a as root",
                           100 * unsampled_s / profile->totals.cpu_s);
    if (profile->throttled)
        json_append_printf(warnings, "the kernel throttled the sampling, so some time has no "
                                     "samples; lower --frequency");
    if ((double)profile->truncated > WARNING_FRACTION * samples)
        json_append_printf(warnings,
                           "%.0f%% of the stacks were deeper than the copied size, and are "
                           "shown under [incomplete]%s",
                           100 * (double)profile->truncated / samples,
                           profile->copies_most_stack ? "" : "; --stack goes up to 64KiB");
    if (profile->calls.full)
        json_append_printf(warnings, "there are too many different stacks, and the later "
                                     "ones are counted in their callers");
    json_array_extend(warnings, profile->naming_warnings);
    json_array_extend(warnings, profile->subject_warnings);
    return warnings;
}
