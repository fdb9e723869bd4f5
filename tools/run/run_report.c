#include "run/run_report.h"

#include "base/statistics.h"
#include "base/text.h"
#include "common/memory.h"

#include <stdlib.h>

void run_report_free(struct run_report *report)
{
    figures_free(&report->figures);
    for (size_t i = 0; i < report->missing_count; i++) {
        free(report->missing[i].name);
        free(report->missing[i].reason);
    }
    free(report->missing);
    for (size_t i = 0; i < DISTURBANCES; i++)
        free(report->warnings[i]);
    json_decref(report->regions);
    *report = (struct run_report){0};
}

void run_report_warn(struct run_report *report, enum disturbance kind, char *text)
{
    free(report->warnings[kind]);
    report->warnings[kind] = text;
}

void run_report_miss(struct run_report *report, const char *name, const char *reason,
                     bool asked_for)
{
    if (!figures_find(&report->figures, name) && !run_report_why_missing(report, name))
        *PUSH(report->missing, report->missing_count) =
            (struct missing){must(strdup(name)), must(strdup(reason)), asked_for};
}

const char *run_report_why_missing(const struct run_report *report, const char *name)
{
    for (size_t i = 0; i < report->missing_count; i++)
        if (strcmp(report->missing[i].name, name) == 0)
            return report->missing[i].reason;
    return NULL;
}

static void merge_figure(struct figures *merged, const struct figure *model,
                         const struct run_report *reports, size_t count)
{
    struct tally values = {0}, lows = {0}, highs = {0};
    for (size_t i = 0; i < count; i++) {
        const struct figure *figure = figures_find(&reports[i].figures, model->record.name);
        if (figure) {
            tally_add(&values, figure->value);
            tally_add(&lows, figure->low);
            tally_add(&highs, figure->high);
        }
    }
    bool is_peak = strstr(model->record.name, ".peak_") || strcmp(model->record.unit, "C") == 0;
    struct figure *figure =
        figures_add(merged, &model->record, is_peak ? values.most : values.mean);
    figure->low = lows.mean;
    figure->high = highs.mean;
    figure->deviation = tally_deviation(&values);
}

static char *merge_warning(enum disturbance kind, const struct run_report *reports, size_t count)
{
    const char *text = NULL;
    size_t times = 0;
    for (size_t i = 0; i < count; i++) {
        times += reports[i].warnings[kind] != NULL;
        text = text ? text : reports[i].warnings[kind];
    }
    if (!text)
        return NULL;
    return count == 1 ? must(strdup(text)) : text_new("in %zu of %zu runs, %s", times, count, text);
}

struct run_report run_report_merge(const struct run_report *reports, size_t count)
{
    const struct run_report *last = &reports[count - 1];
    struct run_report merged = {
        .runs = count,
        .exit_code = last->exit_code,
        .signal = last->signal,
        .interruption = last->interruption,
        .exec_error = last->exec_error,
    };
    for (const struct run_report *report = reports; report <= last; report++)
        for (size_t i = 0; i < report->figures.count; i++)
            if (!figures_find(&merged.figures, report->figures.items[i].record.name))
                merge_figure(&merged.figures, &report->figures.items[i], reports, count);
    figures_sort(&merged.figures);

    for (size_t i = 0; i < last->missing_count; i++)
        run_report_miss(&merged, last->missing[i].name, last->missing[i].reason,
                        last->missing[i].asked_for);
    for (enum disturbance kind = 0; kind < DISTURBANCES; kind++)
        merged.warnings[kind] = merge_warning(kind, reports, count);
    return merged;
}

json_t *run_report_to_json(const struct run_report *report)
{
    json_t *warnings = must(json_array()), *unavailable = must(json_object());
    for (size_t i = 0; i < DISTURBANCES; i++)
        if (report->warnings[i])
            json_array_append_new(warnings, json_text(report->warnings[i]));
    for (size_t i = 0; i < report->missing_count; i++)
        json_object_set_new(unavailable, report->missing[i].name,
                            json_text(report->missing[i].reason));
    json_t *document =
        must(json_pack("{s:i, s:i, s:o, s:o, s:o}", "exit_code", report->exit_code, "runs",
                       (int)report->runs, "warnings", warnings, "unavailable", unavailable,
                       "meters", figures_to_json(&report->figures)));
    json_object_update(document, report->regions);
    return document;
}
