#include "trigger/listing.h"

#include "load/calibration.h"
#include "load/calibration_cache.h"
#include "load/event_counters.h"
#include "load/load.h"
#include "load/registry.h"
#include "load/working_set.h"
#include "load_run/event_amount.h"
#include "util/alloc.h"

#include <sys/resource.h>

enum { NAME_WIDTH = 18 };

/* Side effects rarer than this per second of the trigger's CPU time are not printed. */
#define MIN_PRINTED_RATE 1000.0

static void print_trigger(FILE *stream, const struct prony_trigger *trigger, const char *counted_by)
{
    const struct palette *palette = palette_for(stream);
    fprintf(stream, "%s%-*s%s", palette->bold, NAME_WIDTH, trigger->name, palette->reset);
    fprintf(stream, "%s; %s%s\n", trigger->summary, counted_by ? "counted by " : "not counted here",
            counted_by ? counted_by : "");
    if (trigger->variants || trigger->patterns)
        fprintf(stream, "%*s%svariants: %s%s%s%s\n", NAME_WIDTH, "", palette->dim,
                trigger->variants ? trigger->variants : "one",
                trigger->patterns ? "; patterns: " : "", trigger->patterns ? trigger->patterns : "",
                palette->reset);
}

static bool is_metered(const struct machine *machine, size_t event)
{
    const char *globs[] = {meter_of_event(event), NULL};
    struct sampler_options options = {DEFAULT_INTERVAL, {globs}};
    struct sampler *sampler;
    if (!*globs || sampler_open(machine, &options, &sampler) < 0)
        return false;
    bool found = prony_board_find(sampler_board(sampler), *globs);
    sampler_close(sampler);
    return found;
}

static json_t *word_list(const char *words)
{
    json_t *list = must(json_array());
    for (size_t length; words && *words; words += length + strspn(words + length, " ")) {
        length = strcspn(words, " ");
        json_array_append_new(list, json_stringn(words, length));
    }
    return list;
}

json_t *list_triggers(FILE *stream)
{
    struct machine machine;
    struct event_counters counters = {0};
    if (machine_open(&machine) == 0)
        event_counters_open(&counters, &machine, RUSAGE_THREAD, UINT64_MAX);

    json_t *list = must(json_array());
    const struct prony_trigger *trigger;
    for (size_t event = 0; (trigger = prony_trigger_at(event)); event++) {
        const char *counted_by = trigger->count ? trigger->counted_by : counters.counted_by[event];
        if (machine.cpus && is_metered(&machine, event))
            counted_by = MEMORY_CONTROLLER;
        json_array_append_new(list, json_pack("{ss so so so so so}", "event", trigger->name,
                                              "summary", json_text(trigger->summary), "unit",
                                              json_text(trigger->unit ? trigger->unit : ""),
                                              "variants", word_list(trigger->variants), "patterns",
                                              word_list(trigger->patterns), "counted_by",
                                              json_text(counted_by)));
        if (stream)
            print_trigger(stream, trigger, counted_by);
    }
    event_counters_close(&counters);
    machine_close(&machine);
    return must(json_pack("{so}", "triggers", list));
}

static void print_calibration(FILE *stream, size_t event, const struct calibration *calibration)
{
    const struct palette *palette = palette_for(stream);
    const struct prony_trigger *other;
    fprintf(stream, "%s%-*s%s%.3g ns each\n", palette->bold, NAME_WIDTH,
            prony_trigger_at(event)->name, palette->reset, calibration->cost_ns);
    for (size_t i = 0; (other = prony_trigger_at(i)); i++)
        if (i != event && calibration->effects[i] / calibration->cost_ns * 1e9 >= MIN_PRINTED_RATE)
            fprintf(stream, "  %-*s%9.3g %-2s  %s%s%s\n", NAME_WIDTH, other->name,
                    calibration->effects[i], other->unit ? other->unit : "", palette->dim,
                    calibration->measured & EVENT_BIT(i) ? "measured" : "model", palette->reset);
    fflush(stream);
}

static json_t *calibration_to_json(const struct calibration *calibration)
{
    json_t *effects = must(json_object());
    const struct prony_trigger *other;
    for (size_t i = 0; (other = prony_trigger_at(i)); i++)
        json_object_set_new(effects, other->name,
                            json_pack("{so ss}", "value", json_quantity(calibration->effects[i]),
                                      "source",
                                      calibration->measured & EVENT_BIT(i) ? "measured" : "model"));
    return must(json_pack("{sf so}", "cost_ns", calibration->cost_ns, "effects", effects));
}

static json_t *calibrate_each(FILE *stream, const struct machine *machine,
                              const struct worker_placement *placement)
{
    if (calibration_cache_clear() < 0)
        return NULL;
    double l3_bytes = (double)usable_l3_bytes(machine);
    if (stream)
        fprintf(stream,
                "Usable L3: %s. Each trigger's CPU time, and what else one event causes:\n\n",
                format_amount(l3_bytes, "B").text);

    json_t *triggers = must(json_object());
    for (size_t event = 0; prony_trigger_at(event); event++) {
        struct calibration calibration;
        const char *name = prony_trigger_at(event)->name;
        if (calibration_run(&calibration, event, machine, placement) < 0) {
            json_object_set_new(triggers, name,
                                json_pack("{so}", "error", json_text(error_text())));
            if (stream)
                fprintf(stream, "%s\n", error_text());
            continue;
        }
        json_object_set_new(triggers, name, calibration_to_json(&calibration));
        if (stream)
            print_calibration(stream, event, &calibration);
    }
    return must(
        json_pack("{so so}", "usable_l3_bytes", json_quantity(l3_bytes), "triggers", triggers));
}

json_t *calibrate_triggers(FILE *stream)
{
    struct machine machine;
    struct worker_placement placement = {0};
    json_t *document = NULL;
    if (machine_open(&machine) == 0) {
        if (worker_placement_open(&placement, &machine) == 0)
            document = calibrate_each(stream, &machine, &placement);
        worker_placement_close(&placement);
        machine_close(&machine);
    }
    return document;
}
