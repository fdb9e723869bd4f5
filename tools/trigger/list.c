#include "trigger/modes.h"

#include "load/event_counters.h"
#include "load/load.h"
#include "output/table.h"
#include "util/alloc.h"

#include <sys/resource.h>

static void print_trigger(FILE *stream, const struct prony_trigger *trigger, const char *counted_by)
{
    static const struct table_column columns[] = {{NULL, ALIGN_LEFT, NAME_WIDTH, SGR_BOLD}, {0}};
    struct text_table table = STREAMED_TABLE(stream, 0, columns);
    TABLE_ADD_CELLS(&table, trigger->name);
    table_add_cell(&table, NULL, "%s; %s%s", trigger->summary,
                   counted_by ? "counted by " : "not counted here", counted_by ? counted_by : "");
    table_end_row(&table);
    if (!trigger->variants && !trigger->patterns)
        return;
    TABLE_ADD_CELLS(&table, "");
    table_add_cell(
        &table, SGR_DIM, "variants: %s%s%s", trigger->variants ? trigger->variants : "one",
        trigger->patterns ? "; patterns: " : "", trigger->patterns ? trigger->patterns : "");
    table_end_row(&table);
}

static bool is_metered(const struct machine *machine, size_t event)
{
    const char *globs[] = {meter_of_event(event), NULL};
    struct connection connection;
    struct connection_options options = {OWN_SAMPLER, .sources.globs = globs, .machine = machine};
    if (!*globs || connection_open(&connection, &options) < 0)
        return false;
    bool found = prony_board_find(connection.board, *globs);
    connection_close(&connection);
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
