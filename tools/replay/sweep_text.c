#include "replay/sweep_report.h"

#include "load_run/event_amount.h"
#include "output/notice.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>

#define EVENT_ROW "  %-16s %14s %14s %9s %8s %8s %6s  %s\n"
#define LEVEL_ROW "  %6s %12s %14s %16s%*s\n"

struct amount amount_or_dash(const struct figure *figure)
{
    return figure ? figure_amount(figure) : (struct amount){"-"};
}

char *sweep_work_unit(const struct sweep *sweep)
{
    if (sweep->work_unit)
        return text_new("billion %s of %s", sweep->work_unit, sweep->work_name);
    return text_new("billion %s", sweep->work_name ? sweep->work_name : "events");
}

static void print_event(FILE *stream, const struct load_outcome *outcome)
{
    const struct prony_trigger *trigger = prony_trigger_at(outcome->event);
    const struct prony_load_result *result = &outcome->result;
    struct error_summary errors = summarize_errors(&outcome->ratios);
    char *model = text_new("%s by the model", event_amount(trigger, result->expected).text);
    fprintf(stream, EVENT_ROW, result->event, event_amount(trigger, result->target).text,
            result->counted_by ? event_amount(trigger, result->counted).text : "not counted",
            signed_percent(deviation_pct(result)).text, signed_percent(errors.mean_pct).text,
            signed_percent(errors.max_pct).text, format_amount(errors.cv_pct, "%").text,
            result->counted_by ? result->counted_by : model);
    free(model);
}

static void print_energy(FILE *stream, const struct level_report *report, const char *unit)
{
    const struct palette *palette = palette_for(stream);
    const struct figure *power = report->power;
    if (!power)
        return;
    fprintf(stream, "  %-16s %14s  %s", "power", figure_amount(power).text, palette->dim);
    if (power->record.quality == PRONY_ESTIMATED)
        fprintf(stream, "by a model, not a sensor: %s to %s", format_amount(power->low, "W").text,
                format_amount(power->high, "W").text);
    else
        fprintf(stream, "measured by %s", power->record.source);
    if (!isnan(report->power_error_pct))
        fprintf(stream, "; %s against the original's %s",
                signed_percent(report->power_error_pct).text,
                format_amount(report->cloned_power_w, "W").text);
    fprintf(stream, "%s\n", palette->reset);
    if (report->energy_per_work)
        fprintf(stream, "  %-16s %14s  %sper %s%s\n", "energy",
                figure_amount(report->energy_per_work).text, palette->dim, unit, palette->reset);
}

void sweep_print_last_level(FILE *stream, const struct sweep *sweep)
{
    const struct level_report *report = &sweep->levels[sweep->level_count - 1];
    const struct palette *palette = palette_for(stream);
    fprintf(stream, "%sLevel %g%%%s: %zu worker%s, %s", palette->bold, report->level_pct,
            palette->reset, report->workers, report->workers == 1 ? "" : "s",
            format_amount(report->seconds, "s").text);
    if (!isnan(report->clock_mhz))
        fprintf(stream, " at %s", format_amount(report->clock_mhz, "MHz").text);
    fputc('\n', stream);

    if (report->outcome_count > 0)
        fprintf(stream, "%s%82s\n" EVENT_ROW "%s", palette->dim, "error per second", "", "target",
                "result", "deviation", "mean", "max", "CV", "counted by", palette->reset);
    for (size_t i = 0; i < report->outcome_count; i++)
        print_event(stream, &report->outcomes[i]);
    char *unit = sweep_work_unit(sweep);
    print_energy(stream, report, unit);
    free(unit);
    fputc('\n', stream);
    fflush(stream);
}

static void print_levels(FILE *stream, const struct sweep *sweep)
{
    const struct palette *palette = palette_for(stream);
    char *unit = sweep_work_unit(sweep);
    int error_width = sweep->power_ratios.count > 0 ? 13 : 0;
    fprintf(stream, "%sEfficiency%s: a unit of work is a %s\n%s" LEVEL_ROW "%s", palette->bold,
            palette->reset, unit, palette->dim, "level", "power", "units/s", "energy per unit",
            error_width, error_width ? "power error" : "", palette->reset);
    free(unit);
    for (const struct level_report *level = sweep->levels;
         level < sweep->levels + sweep->level_count; level++) {
        char *name = text_new("%g%%", level->level_pct);
        fprintf(stream, LEVEL_ROW, name, amount_or_dash(level->power).text,
                format_amount(level->work / level->seconds, "").text,
                amount_or_dash(level->energy_per_work).text, error_width,
                error_width ? signed_percent(level->power_error_pct).text : "");
        free(name);
    }
    fputc('\n', stream);
}

void sweep_print_summary(FILE *stream, const struct sweep *sweep)
{
    struct error_summary power = summarize_errors(&sweep->power_ratios);
    if (sweep->level_count > 1)
        print_levels(stream, sweep);
    if (sweep->power_ratios.count > 0)
        fprintf(stream, "Power error: mean %s, max %s, CV %s\n",
                signed_percent(power.mean_pct).text, signed_percent(power.max_pct).text,
                format_amount(power.cv_pct, "%").text);
    for (size_t i = 0; i < json_array_size(sweep->warnings); i++)
        print_warning(stream, 0, json_string_value(json_array_get(sweep->warnings, i)));
}
