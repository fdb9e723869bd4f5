#include "profile/stacks.h"

#include "profile/dw_unwind.h"

struct backtrace {
    uint32_t places[MAX_STACK_DEPTH]; /* from the innermost */
    size_t depth;
};

static enum unwind_result unwind(struct objects *objects, const struct process_map *process,
                                 const struct perf_record *record, struct backtrace *trace)
{
    struct unwinder unwinder = {
        .registers = record->sample.registers,
        .interrupted = true,
        .stack = record->bytes,
        .stack_start = record->sample.registers.values[STACK_POINTER],
        .stack_size = record->sample.stack_size,
    };
    enum unwind_result step = UNWIND_OK;
    while (step == UNWIND_OK && trace->depth < MAX_STACK_DEPTH) {
        /* A return address may already belong to the next line, or the next function. */
        uint64_t address = unwinder.registers.values[PROGRAM_COUNTER] - !unwinder.interrupted;
        const struct mapping *mapping = process_mapping(process, address);
        if (!mapping)
            return UNWIND_FAILED;
        struct instruction instruction = objects_instruction(
            objects, mapping->object, address - mapping->start + mapping->offset, process->pid);
        trace->places[trace->depth++] = instruction.place;
        step = unwinder.stack_size ? unwind_step(&unwinder, instruction.frame) : UNWIND_FAILED;
    }
    return step;
}

uint32_t unwind_sample(struct process_maps *processes, const struct perf_record *record,
                       bool *truncated)
{
    struct call_tree *calls = processes->objects.calls;
    const struct process_map *process = process_maps_get(processes, record->pid);
    struct backtrace trace;
    trace.depth = 0;
    enum unwind_result end =
        record->sample.has_code ? unwind(&processes->objects, process, record, &trace) : UNWIND_END;
    *truncated = end == UNWIND_TRUNCATED;

    uint32_t node = calls_enter(calls, NONE, process->name);
    if (end != UNWIND_END)
        node = calls_enter(calls, node, calls_label(calls, "[incomplete]"));
    while (trace.depth > 0)
        node = calls_enter(calls, node, trace.places[--trace.depth]);
    if (record->sample.in_kernel)
        node = calls_enter(calls, node, calls_label(calls, "[kernel]"));
    return node;
}
