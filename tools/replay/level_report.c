#include "replay/level_report.h"

#include "base/text.h"
#include "load_run/event_amount.h"
#include "output/table.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>

/* The row of power shares the first two columns. */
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

static void print_power(FILE *stream, const struct level_report *report)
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
    table_print(&table);
}

void sweep_print_last_level(FILE *stream, const struct sweep *sweep)
{
    const struct level_report *report = &sweep->levels[sweep->level_count - 1];
    if (isnan(report->of_maximum_pct))
        print_styled(stream, SGR_BOLD, "Level %g%%", report->level_pct);
    else
        print_styled(stream, SGR_BOLD, "Level %g%% of the maximum", report->of_maximum_pct);
    fprintf(stream, ": %zu worker%s, %s", report->workers, report->workers == 1 ? "" : "s",
            format_value(report->seconds, "s").text);
    if (!isnan(report->clock_mhz))
        fprintf(stream, " at %s", format_value(report->clock_mhz, "MHz").text);
    fputc('\n', stream);

    print_events(stream, report);
    print_power(stream, report);
    fputc('\n', stream);
    fflush(stream);
}

void sweep_print_power_error(FILE *stream, const struct sweep *sweep)
{
    struct error_summary power = summarize_errors(&sweep->power_ratios);
    if (sweep->power_ratios.count > 0)
        fprintf(stream, "Power error: mean %s, max %s, CV %s\n\n",
                signed_percent(power.mean_pct).text, signed_percent(power.max_pct).text,
                format_value(power.cv_pct, "%").text);
}
