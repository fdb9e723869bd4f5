#include "load_run/trigger_run.h"

#include "load/load.h"
#include "load_run/event_amount.h"
#include "load_run/stop_signals.h"
#include "output/notice.h"
#include "output/table.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The options' strings are the caller's or constants, so they outlive the load. */
int trigger_run_execute(size_t event, uint64_t count, const struct prony_load_options *options,
                        struct trigger_run *run)
{
    struct prony_load *load;
    const struct prony_trigger *trigger = prony_trigger_at(event);
    int status = prony_load_trigger(trigger->name, count, options, &load);
    if (status < 0)
        return status;
    if ((status = run_until_signal(load)) >= 0) {
        *run = (struct trigger_run){
            .trigger = trigger,
            .setup = load->pool.workers[0].instances->setup,
            .result = *prony_load_result(load, 0),
            .workers = load->pool.count,
            .signal = status,
        };
        for (size_t i = 0; i < load->pool.count; i++)
            run->cpus[i] = load->pool.workers[i].cpu;
    }
    prony_load_close(load);
    return status < 0 ? status : 0;
}

json_t *trigger_run_to_json(const struct trigger_run *run)
{
    const struct prony_trigger_setup *setup = &run->setup;
    json_t *cpus = must(json_array());
    for (size_t i = 0; i < run->workers; i++)
        json_array_append_new(cpus, json_integer(run->cpus[i]));
    json_t *document =
        must(json_pack("{ss sI so so so so so sf sb}", "event", run->trigger->name, "workers",
                       (json_int_t)run->workers, "cpus", cpus, "variant", json_text(setup->variant),
                       "pattern", json_text(setup->pattern), "cache", json_text(setup->cache),
                       "working_set_bytes", json_quantity((double)setup->working_set), "wall_s",
                       run->result.seconds, "stopped", run->signal != 0));
    json_object_update_new(document, load_result_to_json(run->trigger, &run->result));
    return document;
}

static void print_heading(FILE *stream, const struct trigger_run *run)
{
    const struct prony_trigger_setup *setup = &run->setup;
    print_styled(stream, SGR_BOLD, "%s", run->trigger->name);
    fprintf(stream, ": %zu worker%s", run->workers, run->workers == 1 ? "" : "s");
    if (setup->variant)
        fprintf(stream, ", %s", setup->variant);
    if (setup->pattern)
        fprintf(stream, ", %s", setup->pattern);
    if (setup->working_set)
        fprintf(stream, " over %s%s", format_value((double)setup->working_set, "B").text,
                run->workers == 1 ? "" : " each");
    if (setup->cache && strcmp(setup->cache, "bypass") == 0)
        fputs(", bypassing the caches", stream);
    fputc('\n', stream);
}

void trigger_run_print(FILE *stream, const struct trigger_run *run)
{
    const struct prony_trigger *trigger = run->trigger;
    const struct prony_load_result *result = &run->result;
    double made = load_result_events(result);

    print_heading(stream, run);
    struct text_table table = report_table(stream);
    if (!isnan(result->target))
        TABLE_ADD_ROW(&table, "target", event_amount(trigger, result->target).text);
    TABLE_ADD_CELLS(&table, "result",
                    result->counted_by ? event_amount(trigger, made).text : "not counted", "");
    table_add_cell(&table, NULL,
                   result->counted_by ? "counted by %s" : "%s by the trigger's own estimate",
                   result->counted_by ? result->counted_by : event_amount(trigger, made).text);
    table_end_row(&table);
    if (!isnan(deviation_pct(result)))
        TABLE_ADD_ROW(&table, "deviation", signed_percent(deviation_pct(result)).text);
    TABLE_ADD_CELLS(&table, "time", format_value(result->seconds, "s").text, "");
    table_add_cell(&table, NULL, "%s per second",
                   short_amount(trigger, made / result->seconds).text);
    table_end_row(&table);
    table_print(&table);

    char *shortfall = describe_shortfall(result, run->workers);
    if (run->signal || !result->reached)
        print_warning(stream, 0, run->signal ? "it was stopped before its end" : shortfall);
    free(shortfall);
}
