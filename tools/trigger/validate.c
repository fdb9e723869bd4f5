#include "trigger/modes.h"

#include "base/text.h"
#include "load/calibration.h"
#include "load/load.h"
#include "load_run/event_amount.h"
#include "load_run/trigger_run.h"
#include "output/table.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define WORKER_NS 150e6

/* Calibration uses overlapping loads and the widest vectors. Pointer chasing and scalar flops are
 * slower. */
enum { CHASE_SLOWDOWN = 5, SCALAR_SLOWDOWN = 20 };

static const struct table_column columns[] = {{"workers", ALIGN_RIGHT},
                                              {"variant"},
                                              {"target", ALIGN_RIGHT, 14},
                                              {"result", ALIGN_RIGHT, 14},
                                              {"deviation", ALIGN_RIGHT},
                                              {"per second", ALIGN_RIGHT},
                                              {"counted by"}};

static uint64_t count_for(size_t event, const struct calibration *calibration)
{
    bool chases = replay_trigger_config(event).setup.pattern;
    double count = fmax(1, WORKER_NS / calibration->cost_ns / (chases ? CHASE_SLOWDOWN : 1));
    double magnitude = pow(10, floor(log10(count)));
    return (uint64_t)(round(count / magnitude) * magnitude);
}

static void print_row(FILE *stream, const struct trigger_run *run)
{
    const struct prony_load_result *result = &run->result;
    const struct prony_trigger *trigger = run->trigger;
    double made = load_result_events(result);
    struct text_table table = STREAMED_TABLE(stream, 2, columns);
    TABLE_ADD_ROW(&table, format_value((double)run->workers, "").text,
                  run->setup.variant ? run->setup.variant : "-",
                  event_amount(trigger, result->target).text,
                  result->counted_by ? event_amount(trigger, made).text : "not counted",
                  signed_percent(deviation_pct(result)).text,
                  short_amount(trigger, made / result->seconds).text,
                  result->counted_by ? result->counted_by : "-");
    fflush(stream);
}

/* A variant that this machine lacks is reported in its row, and the others still run. */
static void try_variants(struct validation *validation, size_t event, uint64_t count,
                         size_t workers)
{
    const char *offered = prony_trigger_at(event)->variants, *chosen = validation->options.variant;
    char *variants = must(strdup(offered ? (chosen ? chosen : offered) : "")), *rest = variants;
    for (char *variant; !validation->signal && (variant = strsep(&rest, " "));) {
        struct trigger_run run;
        struct prony_load_options options = validation->options;
        options.workers = workers;
        options.variant = *variant ? variant : NULL;
        bool is_scalar = event == PRONY_FLOPS && has_word("c asm", variant);
        uint64_t share = is_scalar && count > SCALAR_SLOWDOWN ? count / SCALAR_SLOWDOWN : count;
        if (trigger_run_execute(event, share * workers, &options, &run) < 0) {
            json_array_append_new(validation->runs,
                                  json_pack("{ss so}", "event", prony_trigger_at(event)->name,
                                            "error", json_text(error_text())));
            if (validation->stream)
                fprintf(validation->stream, "  %7zu  %s\n", workers, error_text());
            continue;
        }
        validation->signal = run.signal;
        json_array_append_new(validation->runs, trigger_run_to_json(&run));
        if (validation->stream && !run.signal)
            print_row(validation->stream, &run);
    }
    free(variants);
}

static void validate_event(struct validation *validation, size_t event,
                           const struct machine *machine, const struct worker_placement *placement)
{
    FILE *stream = validation->stream;
    if (stream) {
        print_styled(stream, SGR_BOLD, json_array_size(validation->runs) ? "\n%s\n" : "%s\n",
                     prony_trigger_at(event)->name);
        struct text_table table = STREAMED_TABLE(stream, 2, columns);
        table_print_headings(&table);
    }

    struct calibration calibration;
    bool calibrated =
        calibration_measure(&calibration, replay_trigger_config(event), machine, placement) == 0;
    uint64_t count = calibrated ? count_for(event, &calibration) : 1;
    size_t worker_counts[] = {1, placement->core_count, placement->count};
    if (validation->options.workers)
        try_variants(validation, event, count, validation->options.workers);
    for (size_t i = 0; !validation->options.workers && i < LENGTH(worker_counts); i++)
        if (i == 0 || worker_counts[i] > worker_counts[i - 1])
            try_variants(validation, event, count, worker_counts[i]);
}

json_t *validate_triggers(struct validation *validation, const struct machine *machine,
                          const struct worker_placement *placement)
{
    validation->runs = must(json_array());
    for (size_t event = 0; !validation->signal && prony_trigger_at(event); event++)
        if (validation->event < 0 || (size_t)validation->event == event)
            validate_event(validation, event, machine, placement);
    return must(json_pack("{so}", "runs", validation->runs));
}
