#include "trigger/modes.h"

#include "load/calibration.h"
#include "load/calibration_cache.h"
#include "load/registry.h"
#include "load/working_set.h"
#include "output/table.h"
#include "util/alloc.h"

/* Side effects rarer than this per second of the trigger's CPU time are not printed. */
#define MIN_PRINTED_RATE 1000.0

static void print_calibration(FILE *stream, size_t event, const struct calibration *calibration)
{
    static const struct table_column columns[] = {
        {.min_width = NAME_WIDTH}, {NULL, ALIGN_RIGHT, 8}, {.min_width = 2}, {.style = SGR_DIM}};
    struct text_table table = STREAMED_TABLE(stream, 2, columns);
    const struct prony_trigger *other;
    print_styled(stream, SGR_BOLD, "%s", prony_trigger_at(event)->name);
    fprintf(stream, ": %.3g ns each\n", calibration->cost_ns);
    for (size_t i = 0; (other = prony_trigger_at(i)); i++)
        if (i != event && calibration->effects[i] / calibration->cost_ns * 1e9 >= MIN_PRINTED_RATE)
            TABLE_ADD_ROW(&table, other->name, format_value(calibration->effects[i], "").text,
                          other->unit ? other->unit : "",
                          calibration->measured & EVENT_BIT(i) ? "measured" : "model");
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

json_t *calibrate_triggers(FILE *stream, const struct machine *machine,
                           const struct worker_placement *placement)
{
    if (calibration_cache_clear() < 0)
        return NULL;
    double l3_bytes = (double)usable_l3_bytes(machine);
    if (stream)
        fprintf(stream, "Usable L3: %s. CPU time and side effects per event, for each trigger:\n\n",
                format_value(l3_bytes, "B").text);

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
