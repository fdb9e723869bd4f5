/* Every function's weights as JSON, for scripts and for use as a baseline. */
#include "base/clock.h"
#include "output/figures.h"
#include "profile/formats.h"
#include "profile/ranking.h"
#include "util/alloc.h"

#include <stdlib.h>

static const char *key_of(const struct profile *profile, enum weight weight)
{
    bool is_modelled = weight == WEIGHT_ENERGY && profile->energy_kind == ENERGY_BY_MODEL;
    return is_modelled ? "wall_energy_estimate_j" : weight_kinds[weight].key;
}

static json_t *weights_json(const struct profile *profile, const double values[WEIGHT_COUNT])
{
    json_t *object = must(json_object());
    for (enum weight weight = 0; weight < WEIGHT_COUNT; weight++)
        if (profile_has_weight(profile, weight))
            json_object_set_new(object, key_of(profile, weight), json_quantity(values[weight]));
    return object;
}

static void add_causes(const struct profile *profile, struct figures *figures)
{
    double parts[CONTENTION_CAUSES];
    contention_by_cause(profile, parts);
    for (size_t i = 0; i < CONTENTION_CAUSES; i++) {
        if (profile->attribution.readings[i].all.samples == 0)
            continue;
        char *quantity = text_new("%s_contention_s", slowdown_cause_name(i));
        struct figure *figure =
            figures_add_own(figures, SCOPE(CMD, 0), quantity, "probes", parts[i]);
        figure->record.quality = PRONY_PROBED;
        free(quantity);
    }
}

static json_t *meters_json(const struct profile *profile)
{
    static const enum prony_quality qualities[] = {PRONY_MEASURED, PRONY_ESTIMATED, PRONY_PROBED};
    const char *sources[] = {profile->has_total ? profile->totals.source : "perf",
                             profile->energy_kind == ENERGY_BY_MODEL ? "energy-model" : "cpu-share",
                             "probes"};
    const struct scope command = {SCOPE_CMD};
    struct figures figures = {0};
    figures_add_own(&figures, command, "wall_s", "clock", seconds_of(profile->wall_ns));
    for (enum weight weight = 0; weight < WEIGHT_COUNT; weight++) {
        if (!profile_has_weight(profile, weight))
            continue;
        struct figure *figure = figures_add_own(&figures, command, key_of(profile, weight),
                                                sources[weight], total_weight(profile, weight));
        bool is_sum_of_samples = weight == WEIGHT_TIME && !profile->has_total;
        figure->record.quality = is_sum_of_samples ? PRONY_ESTIMATED : qualities[weight];
        if (weight == WEIGHT_ENERGY) {
            figure->low = energy_range(profile).low;
            figure->high = energy_range(profile).high;
        }
    }
    add_causes(profile, &figures);
    json_t *meters = figures_to_json(&figures);
    figures_free(&figures);
    return meters;
}

static json_t *function_json(const struct profile *profile, const struct ranking_row *row)
{
    const struct function *function = row->function;
    return json_pack("{s:o, s:o, s:o, s:o, s:o, s:o, s:o*, s:s*, s:o*}", "name",
                     json_text(function->name), "object", json_text(function->object), "file",
                     json_text(function->file), "line",
                     row->line ? json_integer(row->line) : json_null(), "self",
                     weights_json(profile, row->self), "total", weights_json(profile, row->total),
                     "baseline_cpu_s", profile->baseline ? json_quantity(row->baseline_s) : NULL,
                     "contention_cause", main_cause(row->by_cause), "openmp_wait_s",
                     row->openmp_wait_s > 0 ? json_quantity(row->openmp_wait_s) : NULL);
}

static json_t *threads_json(const struct profile *profile)
{
    json_t *list = must(json_array());
    for (size_t i = 0; i < profile->thread_count; i++) {
        const struct thread_tally *thread = &profile->threads[i];
        json_array_append_new(
            list, json_pack("{s:i, s:i, s:o, s:o, s:o}", "pid", thread->pid, "tid", thread->tid,
                            "process", json_text(thread->process), "name", json_text(thread->name),
                            "cpu_s", json_quantity((double)thread->samples * profile->sample_s)));
    }
    return list;
}

int profile_write_json(FILE *stream, const struct profile *profile)
{
    struct ranking ranking = rank_functions(profile);
    json_t *functions = must(json_array()), *document = json_document(&profile_document);
    for (const struct ranking_row *row = ranking.rows; row < ranking.rows + ranking.count; row++)
        json_array_append_new(functions, function_json(profile, row));
    free(ranking.rows);

    bool has_exited = profile->finished && profile->is_command;
    json_object_update_new(
        document,
        must(json_pack("{s:o, s:o, s:I, s:o, s:o, s:s, s:o, s:o, s:o}", "command",
                       json_text(profile->subject), "exit_code",
                       has_exited ? json_integer(profile->ending.exit_code) : json_null(),
                       "samples", (json_int_t)profile->samples, "unsampled_cpu_s",
                       json_quantity(profile->has_total ? profile->unsampled_s : NAN), "warnings",
                       profile_warnings(profile), "energy_meter",
                       energy_meters[profile->energy_kind].energy, "meters", meters_json(profile),
                       "threads", threads_json(profile), "functions", functions)));
    json_print(stream, document);
    return 0;
}
