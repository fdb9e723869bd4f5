#include "replay/sweep_report.h"

#include "base/text.h"
#include "load_run/event_amount.h"
#include "output/html_page.h"
#include "output/notice.h"
#include "output/table.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>

/* The energy rows share the first two columns. */
enum { NAME_WIDTH = 16, AMOUNT_WIDTH = 13 };

static void add_event(struct text_table *table, const struct load_outcome *outcome)
{
    const struct prony_trigger *trigger = prony_trigger_at(outcome->event);
    const struct prony_load_result *result = &outcome->result;
    struct error_summary errors = summarize_errors(&outcome->ratios);
    char *model = text_new("%s by the model", event_amount(trigger, result->expected).text);
    TABLE_ADD_ROW(table, result->event, event_amount(trigger, result->target).text,
                  result->counted_by ? event_amount(trigger, result->counted).text : "not counted",
                  signed_percent(deviation_pct(result)).text, signed_percent(errors.mean_pct).text,
                  signed_percent(errors.max_pct).text, format_value(errors.cv_pct, "%").text,
                  result->counted_by ? result->counted_by : model);
    free(model);
}

static void print_events(FILE *stream, const struct level_report *report)
{
    static const struct table_column columns[] = {{"", ALIGN_LEFT, NAME_WIDTH},
                                                  {"target", ALIGN_RIGHT, AMOUNT_WIDTH},
                                                  {"result", ALIGN_RIGHT, AMOUNT_WIDTH},
                                                  {"deviation", ALIGN_RIGHT},
                                                  {"mean", ALIGN_RIGHT, 7},
                                                  {"max", ALIGN_RIGHT, 7},
                                                  {"CV", ALIGN_RIGHT, 5},
                                                  {"counted by"}};
    struct text_table table = TABLE(stream, 2, columns);
    if (report->outcome_count > 0)
        print_styled(stream, SGR_DIM, "%81s\n", "error per second");
    for (size_t i = 0; i < report->outcome_count; i++)
        add_event(&table, &report->outcomes[i]);
    table_print(&table);
}

static void print_energy(FILE *stream, const struct level_report *report, const char *unit)
{
    const struct figure *power = report->power;
    static const struct table_column columns[] = {
        {.min_width = NAME_WIDTH}, {NULL, ALIGN_RIGHT, AMOUNT_WIDTH}, {0}, {.style = SGR_DIM}};
    struct text_table table = TABLE(stream, 2, columns);
    char error[128] = "";
    if (!isnan(report->power_error_pct))
        text_format(error, sizeof error, "; %s against the original's %s",
                    signed_percent(report->power_error_pct).text,
                    format_value(report->cloned_power_w, "W").text);
    if (power && power->record.quality == PRONY_ESTIMATED)
        table_add_figure(&table, "power", power, "by a model, not a sensor: %s%s",
                         format_range(power).text, error);
    else if (power)
        table_add_figure(&table, "power", power, "measured by %s%s", power->record.source, error);
    table_add_figure(&table, "energy", report->energy_per_work, "per %s", unit);
    table_print(&table);
}

void sweep_print_last_level(FILE *stream, const struct sweep *sweep)
{
    const struct level_report *report = &sweep->levels[sweep->level_count - 1];
    print_styled(stream, SGR_BOLD, "Level %g%%", report->level_pct);
    fprintf(stream, ": %zu worker%s, %s", report->workers, report->workers == 1 ? "" : "s",
            format_value(report->seconds, "s").text);
    if (!isnan(report->clock_mhz))
        fprintf(stream, " at %s", format_value(report->clock_mhz, "MHz").text);
    fputc('\n', stream);

    print_events(stream, report);
    print_energy(stream, report, sweep->work_unit);
    fputc('\n', stream);
    fflush(stream);
}

static void print_levels(FILE *stream, const struct sweep *sweep)
{
    static const struct table_column columns[] = {{"level", ALIGN_RIGHT},
                                                  {"power", ALIGN_RIGHT, 9},
                                                  {"units/s", ALIGN_RIGHT, 9},
                                                  {"energy per unit", ALIGN_RIGHT},
                                                  {"power error", ALIGN_RIGHT}};
    struct text_table table = TABLE(stream, 2, columns);
    print_styled(stream, SGR_BOLD, "Efficiency");
    fprintf(stream, ": a unit of work is a %s\n", sweep->work_unit);
    for (const struct level_report *level = sweep->levels;
         level < sweep->levels + sweep->level_count; level++) {
        table_add_cell(&table, NULL, "%g%%", level->level_pct);
        TABLE_ADD_ROW(&table, format_figure(level->power).text,
                      format_value(level->work / level->seconds, "").text,
                      format_figure(level->energy_per_work).text,
                      sweep->power_ratios.count > 0 ? signed_percent(level->power_error_pct).text
                                                    : "");
    }
    table_print(&table);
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
                format_value(power.cv_pct, "%").text);
    print_warnings(stream, 0, sweep->warnings);
}

EMBED_PAGE(efficiency_page);

/* The page built from web/efficiency, with the data that its types.d.ts describes. */
void sweep_write_page(FILE *stream, const struct sweep *sweep)
{
    json_t *levels = must(json_array());
    for (const struct level_report *level = sweep->levels;
         level < sweep->levels + sweep->level_count; level++)
        json_array_append_new(
            levels, json_pack("{sf sb so so so so}", "percent", level->level_pct, "reached",
                              level->reached, "rate", json_quantity(level->work / level->seconds),
                              "power", figure_to_json(level->power), "energy",
                              figure_to_json(level->energy_per_work), "powerError",
                              json_quantity(level->power_error_pct)));
    html_page_write(
        stream, efficiency_page,
        must(json_pack("{so so so so sO}", "profile", json_text(sweep->path), "machine",
                       json_text(sweep->machine), "workUnit", json_text(sweep->work_unit), "levels",
                       levels, "warnings", sweep->warnings)));
}
