#include "compare/report.h"

#include "base/text.h"
#include "compare/significance.h"
#include "output/figures.h"
#include "output/json.h"
#include "util/alloc.h"

enum { FIELD_SIZE = 128 };

static const struct json_format format = {"prony-compare", 1, "a baseline"};

static json_t *contrast_to_json(const struct candidate *candidate, const struct contrast *contrast)
{
    json_t *ratios = must(json_object());
    for (enum compare_metric metric = 0; metric < COMPARE_METRICS; metric++) {
        struct interval ratio = contrast->ratios[metric];
        if (!isnan(ratio.value))
            json_object_set_new(ratios, candidate->series[metric].record.name,
                                json_pack("{s:o, s:o, s:o}", "value", json_quantity(ratio.value),
                                          "low", json_quantity(ratio.low), "high",
                                          json_quantity(ratio.high)));
    }
    double slowdown = contrast->obstacle == OBSTACLE_NONE ? expm1(contrast->machine_shift) : NAN;
    return must(json_pack("{s:o, s:o, s:o}", "ratios", ratios, "clock_share_pct",
                          json_quantity(100 * contrast->clock_share),
                          "machine_slowdown_estimate_pct", json_quantity(100 * slowdown)));
}

static json_t *meters_to_json(const struct candidate *candidate)
{
    struct figures figures = {0};
    for (enum compare_metric metric = 0; metric < COMPARE_METRICS; metric++) {
        struct figure median = candidate_median(candidate, metric);
        struct figure *added = figures_add(&figures, &median.record, median.value);
        if (added)
            added->deviation = median.deviation;
    }
    json_t *meters = figures_to_json(&figures);
    figures_free(&figures);
    for (enum compare_metric metric = 0; metric < COMPARE_METRICS; metric++) {
        json_t *reading = json_object_get(meters, candidate->series[metric].record.name);
        struct running_stats stats = candidate_stats(candidate, metric);
        if (reading)
            json_object_update_new(
                reading,
                must(json_pack("{s:o, s:o, s:o}", "mean", json_quantity(stats.mean), "min",
                               json_quantity(stats.min), "max", json_quantity(stats.max))));
    }
    return meters;
}

static json_t *values_to_json(const double *values, size_t runs)
{
    json_t *list = must(json_array());
    for (size_t run = 0; run < runs; run++)
        json_array_append_new(list, json_quantity(values[run]));
    return list;
}

static json_t *samples_to_json(const struct candidate *candidate)
{
    json_t *samples = must(json_object());
    for (const struct metric_series *series = candidate->series;
         series < candidate->series + COMPARE_METRICS; series++)
        if (*series->record.name)
            json_object_set_new(samples, series->record.name,
                                values_to_json(series->values, candidate->runs));
    return samples;
}

static json_t *covariates_to_json(const struct candidate *candidate)
{
    json_t *covariates = must(json_object());
    for (size_t covariate = 0; covariate < COVARIATES; covariate++)
        if (!isnan(median_of(candidate->readings[covariate], candidate->runs)))
            json_object_set_new(covariates, covariate_name(covariate),
                                values_to_json(candidate->readings[covariate], candidate->runs));
    return covariates;
}

static json_t *parameters_to_json(const struct candidate *candidate)
{
    json_t *object = must(json_object()), *value;
    const char *name;
    json_object_foreach (candidate->parameters, name, value)
        json_object_set_new(object, name, json_text(json_string_value(value)));
    return object;
}

static json_t *candidate_to_json(const struct comparison *comparison, size_t index)
{
    const struct candidate *candidate = &comparison->candidates[index];
    json_t *disturbed = must(json_array()), *exit_codes = must(json_array());
    for (size_t run = 0; run < candidate->runs; run++) {
        json_array_append_new(exit_codes, json_integer(candidate->exit_codes[run]));
        if (candidate->disturbed[run])
            json_array_append_new(disturbed, json_integer((json_int_t)run));
    }

    json_t *object = must(
        json_pack("{s:o, s:o, s:o, s:i, s:o}", "command", json_text(candidate->command), "name",
                  json_text(candidate->name), "parameters", parameters_to_json(candidate), "runs",
                  (int)candidate->runs, "meters", meters_to_json(candidate)));
    if (index != comparison->reference)
        json_object_set_new(object, "to_reference",
                            contrast_to_json(candidate, &candidate->to_reference));
    if (comparison_is_gate(comparison)) {
        const struct contrast *contrast = reported_contrast(comparison, index);
        if (contrast)
            json_object_set_new(object, comparison->baseline ? "to_baseline" : "to_first",
                                contrast_to_json(candidate, contrast));
        json_object_set_new(object, "regressed", json_boolean(candidate->regressed));
    }
    json_object_set_new(object, "disturbed", disturbed);
    json_object_set_new(object, "exit_codes", exit_codes);
    json_object_set_new(object, "samples", samples_to_json(candidate));
    json_object_set_new(object, "covariates", covariates_to_json(candidate));
    return object;
}

json_t *comparison_to_json(const struct comparison *comparison)
{
    json_t *document = json_document(&format), *commands = must(json_array());
    for (size_t i = 0; i < comparison->count; i++)
        json_array_append_new(commands, candidate_to_json(comparison, i));

    json_int_t reference = (json_int_t)comparison->reference;
    json_object_update_new(
        document,
        must(json_pack("{s:o, s:I, s:s, s:i, s:I, s:b, s:o, s:i, s:o, s:o}", "faster",
                       comparison->has_winner ? json_integer(reference) : json_null(), "reference",
                       reference, "by", compare_metrics[comparison->by].option, "confidence_pct",
                       CONFIDENCE_PCT, "seed", (json_int_t)comparison->seed, "shell",
                       comparison->shell, "model_name", json_text(comparison->processor), "cpus",
                       (int)comparison->cpus, "warnings", comparison_warnings(comparison),
                       "commands", commands)));
    return document;
}

static int read_values(const json_t *samples, const char *where, const char *name, double *numbers,
                       size_t runs)
{
    const json_t *values = json_member(samples, where, name, KIND_LIST);
    if (!values)
        return -EBADMSG;
    if (json_array_size(values) != runs)
        return fail(-EBADMSG, "\"%s.%s\" has %zu values for %zu runs", where, name,
                    json_array_size(values), runs);
    for (size_t run = 0; run < runs; run++) {
        const json_t *value = json_array_get(values, run);
        if (json_is_number(value) && json_number_value(value) >= 0)
            numbers[run] = json_number_value(value);
        else if (!json_is_null(value))
            return fail(-EBADMSG, "\"%s.%s[%zu]\" must be a number, 0 or more", where, name, run);
    }
    return 0;
}

static int read_series(const json_t *entry, const char *where, struct candidate *candidate,
                       enum compare_metric metric)
{
    const json_t *samples = json_object_get(entry, "samples");
    const char *const *name = compare_metrics[metric].meters;
    while (metric != METRIC_WALL && *name && !json_object_get(samples, *name))
        name++;
    if (!*name)
        return 0;

    char field[FIELD_SIZE];
    struct figure median;
    text_format(field, sizeof field, "%s.meters", where);
    if (figure_from_json(json_object_get(entry, "meters"), field, *name, &median) < 0)
        return -EBADMSG;

    struct metric_series *series = &candidate->series[metric];
    series->record = median.record;
    text_format(field, sizeof field, "%s.samples", where);
    return read_values(samples, field, *name, series->values, candidate->runs);
}

static int read_covariates(const json_t *entry, const char *where, struct candidate *candidate)
{
    const json_t *covariates = json_object_get(entry, "covariates");
    char field[FIELD_SIZE];
    text_format(field, sizeof field, "%s.covariates", where);
    int status = 0;
    for (size_t covariate = 0; status == 0 && covariate < COVARIATES; covariate++) {
        const char *name = covariate_name(covariate);
        if (json_object_get(covariates, name))
            status = read_values(covariates, field, name, candidate->readings[covariate],
                                 candidate->runs);
    }
    return status;
}

static int read_candidate(const json_t *entry, struct comparison *comparison)
{
    char where[FIELD_SIZE];
    text_format(where, sizeof where, "commands[%zu]", comparison->count);
    const json_t *command, *runs;
    if (!(command = json_member(entry, where, "command", KIND_TEXT)) ||
        !(runs = json_member(entry, where, "runs", KIND_COUNT)))
        return -EBADMSG;
    size_t count = (size_t)json_number_value(runs);
    if (count < 2 || count > MAX_ROUNDS)
        return fail(-EBADMSG, "\"%s.runs\" must be from 2 to %d", where, MAX_ROUNDS);

    struct candidate *candidate = comparison_add(comparison, json_string_value(command), count);
    const char *name = json_string_value(json_object_get(entry, "name"));
    candidate->name = name ? must(strdup(name)) : NULL;
    candidate->runs = count;
    int status = read_covariates(entry, where, candidate);
    for (enum compare_metric metric = 0; status == 0 && metric < COMPARE_METRICS; metric++)
        status = read_series(entry, where, candidate, metric);
    return status;
}

static int read_comparison(const json_t *document, struct comparison *comparison)
{
    const json_t *shell, *processor, *cpus, *commands;
    if (!(shell = json_member(document, "", "shell", KIND_FLAG)) ||
        !(processor = json_member(document, "", "model_name", KIND_TEXT)) ||
        !(cpus = json_member(document, "", "cpus", KIND_COUNT)) ||
        !(commands = json_member(document, "", "commands", KIND_LIST)))
        return -EBADMSG;
    if (json_array_size(commands) < 1 || json_array_size(commands) > MAX_COMMANDS)
        return fail(-EBADMSG, "\"commands\" must have from 1 to %d entries", MAX_COMMANDS);

    comparison->shell = json_is_true(shell);
    comparison->cpus = (size_t)json_number_value(cpus);
    text_copy(comparison->processor, sizeof comparison->processor, json_string_value(processor));
    for (char *c = comparison->processor; *c; c++)
        *c = *c >= ' ' && *c <= '~' ? *c : '?'; /* a warning may show it on a terminal */
    int status = 0;
    for (size_t i = 0; status == 0 && i < json_array_size(commands); i++)
        status = read_candidate(json_array_get(commands, i), comparison);
    return status;
}

int comparison_load(const char *path, struct comparison *comparison)
{
    json_t *document;
    int status = json_load(path, &format, &document);
    if (status == 0 && (status = read_comparison(document, comparison)) < 0)
        error_set("%s: %s", path, error_text());
    json_decref(document);
    return status;
}
