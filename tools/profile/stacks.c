#include "profile/stacks.h"

#include "profile/dw_unwind.h"

struct trace {
    uint32_t places[DEEPEST_STACK]; /* from the innermost */
    size_t depth;
};

static enum step unwind(struct objects *objects, const struct process *process,
                        const struct record *record, struct trace *trace)
{
    struct unwinder unwinder = {
        .registers = record->sample.registers,
        .interrupted = true,
        .stack = record->bytes,
        .stack_start = record->sample.registers.values[STACK_POINTER],
        .stack_size = record->sample.stack_size,
    };
    enum step step = STEP_TAKEN;
    while (step == STEP_TAKEN && trace->depth < DEEPEST_STACK) {
        /* A return address may already belong to the next line, or the next function. */
        uint64_t address = unwinder.registers.values[PROGRAM_COUNTER] - !unwinder.interrupted;
        const struct mapping *mapping = process_mapping(process, address);
        if (!mapping)
            return STEP_LOST;
        struct instruction site = objects_instruction(
            objects, mapping->object, address - mapping->start + mapping->offset, process->pid);
        trace->places[trace->depth++] = site.place;
        step = unwinder.stack_size ? unwind_step(&unwinder, site.frame) : STEP_LOST;
    }
    return step;
}

uint32_t stack_of(struct processes *processes, const struct record *record, bool *too_deep)
{
    struct call_tree *calls = processes->objects.calls;
    const struct process *process = processes_get(processes, record->pid);
    struct trace trace;
    trace.depth = 0;
    enum step end = record->sample.has_code ? unwind(&processes->objects, process, record, &trace)
                                            : STEP_OUTERMOST;
    *too_deep = end == STEP_BEYOND_COPY;

    uint32_t node = calls_enter(calls, NONE, process->name);
    if (end != STEP_OUTERMOST)
        node = calls_enter(calls, node, calls_label(calls, "[incomplete]"));
    while (trace.depth > 0)
        node = calls_enter(calls, node, trace.places[--trace.depth]);
    if (record->sample.in_kernel)
        node = calls_enter(calls, node, calls_label(calls, "[kernel]"));
    return node;
}
