#include "measure/run_report.h"

#include "client/energy.h"
#include "util/alloc.h"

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

/* NULL where the meter is not among the missing. */
static const char *why_missing(const struct run_report *report, const char *name)
{
    for (size_t i = 0; i < report->missing_count; i++)
        if (strcmp(report->missing[i].name, name) == 0)
            return report->missing[i].reason;
    return NULL;
}

void run_report_miss(struct run_report *report, const char *name, const char *reason,
                     bool asked_for)
{
    if (!figures_find(&report->figures, name) && !why_missing(report, name))
        *PUSH(report->missing, report->missing_count) =
            (struct missing){must(strdup(name)), must(strdup(reason)), asked_for};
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
        must(json_pack("{s:i, s:i, s:o, s:o, s:o}", "exit_code", report->ending.exit_code, "runs",
                       (int)report->runs, "warnings", warnings, "unavailable", unavailable,
                       "meters", figures_to_json(&report->figures)));
    json_object_set_new(
        document, "energy_meter",
        json_string(energy_meters[energy_kind_in_figures(&report->figures)].energy));
    json_object_update(document, report->regions);
    return document;
}
