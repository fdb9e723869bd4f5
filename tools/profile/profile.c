#include "profile/profile.h"

#include "output/format.h"
#include "output/json.h"
#include "util/alloc.h"

#include <stdlib.h>

/* Below this fraction of the samples, a problem needs no warning and contention may be noise. */
#define WARNING_FRACTION 0.01

const struct weight_kind weight_kinds[] = {
    [WEIGHT_TIME] = {"time", "cpu_s", "CPU time", "s", ""},
    [WEIGHT_ENERGY] = {"energy", "energy_estimate_j", "Energy", "J", "~"},
    [WEIGHT_CONTENTION] = {"contention", "contention_s", "Contention", "s", ""},
};

void profile_free(struct profile *profile)
{
    free(profile->subject);
    json_decref(profile->subject_warnings);
    call_tree_free(&profile->calls);
    attribution_free(&profile->attribution);
}

bool profile_has_weight(const struct profile *profile, enum weight weight)
{
    if (weight == WEIGHT_ENERGY)
        return profile->energy_kind == ENERGY_BY_MODEL || profile->attribution.metered_j > 0;
    return weight == WEIGHT_TIME || profile->attribution.probed > 0;
}

double node_weight(const struct profile *profile, uint32_t node, enum weight weight)
{
    const struct call_node *entry = &profile->calls.nodes[node];
    double cpu_s = (double)entry->samples * profile->attribution.period_s;
    if (weight == WEIGHT_TIME || entry->samples == 0)
        return cpu_s;
    if (weight == WEIGHT_ENERGY)
        return profile->energy_kind == ENERGY_BY_MODEL
                   ? modelled_energy(&profile->model, cpu_s).value
                   : entry->joules;
    return cpu_s * contended_fraction(&profile->calls, node,
                                      attribution_threshold_ns(&profile->attribution));
}

double total_weight(const struct profile *profile, enum weight weight)
{
    double total = 0;
    for (uint32_t node = 0; node < profile->calls.node_count; node++)
        total += node_weight(profile, node, weight);
    return total;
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
        return text_new("memory was not probed: %s", profile->probe_error);
    if (!profile_has_weight(profile, WEIGHT_CONTENTION))
        return text_new("the run was too short to probe memory, or the timer too coarse");
    return text_new("probed: CPU time x the share of memory latency beyond %.0f ns%s",
                    attribution_threshold_ns(&profile->attribution),
                    is_contention_negligible(profile) ? "; a value this small may be noise" : "");
}

char *weight_remark(const struct profile *profile, enum weight weight)
{
    if (weight == WEIGHT_ENERGY)
        return energy_remark(profile);
    if (weight == WEIGHT_CONTENTION)
        return contention_remark(profile);
    return text_new("%s sample%s at %s%s", format_value((double)profile->samples, "").text,
                    profile->samples == 1 ? "" : "s",
                    format_value(round(1 / profile->attribution.period_s), "Hz").text,
                    profile->includes_kernel ? "" : ", in user space only (the kernel needs root)");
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
        json_append_printf(warnings, "memory was hardly contended, so this ranking may be "
                                     "noise; to see which code a neighbour slows, give "
                                     "--baseline a profile of a quiet run");
    if (lost > WARNING_FRACTION * samples)
        json_append_printf(warnings,
                           "%.0f%% of the samples were lost because they arrived too fast; "
                           "lower --frequency or --stack",
                           100 * lost / (lost + samples));
    if (profile->throttled)
        json_append_printf(warnings, "the kernel throttled the sampling, so times are too "
                                     "low; lower --frequency");
    if ((double)profile->truncated > WARNING_FRACTION * samples)
        json_append_printf(warnings,
                           "%.0f%% of the stacks were deeper than the copied size, and are "
                           "shown under [incomplete]; --stack goes up to 64KiB",
                           100 * (double)profile->truncated / samples);
    if (profile->calls.full)
        json_append_printf(warnings, "there are too many different stacks, and the later "
                                     "ones are counted in their callers");
    json_array_extend(warnings, profile->subject_warnings);
    return warnings;
}
