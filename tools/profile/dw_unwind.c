/* libdw's own unwinder parses the call frame information (CFI) again for every frame of every
 * sample, and reads each library again for each process. This one applies rules that are cached. */
#include "profile/unwind.h"

#include "base/array.h"
#include "base/text.h"
#include "symbols/dw_library.h"

#include <string.h>

struct unwinder {
    struct registers registers;
    bool interrupted; /* the program counter is where the code stopped, and not a return address */
    const char *stack;
    uint64_t stack_start;
    size_t stack_size;
    bool is_cut; /* the stack goes on beyond the copy */
};

/* A frame pointer that is further than this beyond the copy is taken to hold something else. */
enum { MAX_FRAME_SIZE = 64 << 10 };

/* The state of the stack machine that evaluates a DWARF expression. */
struct dwarf_evaluation {
    const struct unwinder *unwinder;
    uint64_t frame_address;
    uint64_t stack[16];
    size_t depth;
    enum unwind_result outcome;
};

static enum unwind_result read_stack(const struct unwinder *unwinder, uint64_t address,
                                     uint64_t *word)
{
    uint64_t offset = address - unwinder->stack_start;
    if (address < unwinder->stack_start)
        return UNWIND_FAILED;
    if (offset > unwinder->stack_size || unwinder->stack_size - offset < sizeof *word)
        return UNWIND_TRUNCATED;
    memcpy(word, unwinder->stack + offset, sizeof *word);
    return UNWIND_OK;
}

static uint64_t abort_evaluation(struct dwarf_evaluation *self)
{
    self->outcome = UNWIND_FAILED;
    return 0;
}

static uint64_t pop(struct dwarf_evaluation *self)
{
    return self->depth > 0 ? self->stack[--self->depth] : abort_evaluation(self);
}

static uint64_t register_value(struct dwarf_evaluation *self, uint64_t number)
{
    return number < REGISTER_COUNT ? self->unwinder->registers.values[number]
                                   : abort_evaluation(self);
}

static uint64_t load(struct dwarf_evaluation *self, uint64_t address)
{
    uint64_t word = 0;
    if (self->outcome == UNWIND_OK)
        self->outcome = read_stack(self->unwinder, address, &word);
    return word;
}

static uint64_t apply_binary(struct dwarf_evaluation *self, unsigned operation)
{
    uint64_t right = pop(self), left = pop(self);
    switch (operation) {
    case DW_OP_plus:
        return left + right;
    case DW_OP_minus:
        return left - right;
    case DW_OP_mul:
        return left * right;
    case DW_OP_and:
        return left & right;
    case DW_OP_shl:
        return left << (right & 63);
    case DW_OP_ge:
        return (int64_t)left >= (int64_t)right;
    default:
        return abort_evaluation(self);
    }
}

/* Supports the operations that CFI uses for PLT stubs, signal frames and realigned stacks. */
static uint64_t apply_operation(struct dwarf_evaluation *self, const Dwarf_Op *op)
{
    if (op->atom >= DW_OP_lit0 && op->atom <= DW_OP_lit31)
        return op->atom - DW_OP_lit0;
    if (op->atom >= DW_OP_const1u && op->atom <= DW_OP_consts)
        return op->number;
    if (op->atom >= DW_OP_breg0 && op->atom <= DW_OP_breg31)
        return register_value(self, op->atom - DW_OP_breg0) + op->number;
    switch (op->atom) {
    case DW_OP_call_frame_cfa:
        return self->frame_address;
    case DW_OP_regx:
        return register_value(self, op->number);
    case DW_OP_bregx:
        return register_value(self, op->number) + op->number2;
    case DW_OP_plus_uconst:
        return pop(self) + op->number;
    case DW_OP_deref:
        return load(self, pop(self));
    case DW_OP_stack_value:
        return pop(self);
    default:
        return apply_binary(self, op->atom);
    }
}

static uint64_t evaluate(struct dwarf_evaluation *self, const Dwarf_Op *ops, size_t count)
{
    self->depth = 0;
    self->outcome = count <= LENGTH(self->stack) ? UNWIND_OK : UNWIND_FAILED;
    for (size_t i = 0; i < count && self->outcome == UNWIND_OK; i++) {
        uint64_t value = apply_operation(self, &ops[i]);
        self->stack[self->depth++] = value;
    }
    return self->outcome == UNWIND_OK ? pop(self) : 0;
}

/* Recovers a register of the caller. Leaves *value unchanged unless the CFI gives a readable
 * location. */
static enum unwind_result recover_register(struct dwarf_evaluation *self, Dwarf_Frame *frame,
                                           int number, uint64_t *value)
{
    Dwarf_Op room[3], *ops;
    size_t count;
    if (dw.dwarf_frame_register(frame, number, room, &ops, &count) != 0)
        return UNWIND_FAILED;
    if (count == 0) /* undefined, or else unchanged */
        return ops ? UNWIND_END : UNWIND_OK;

    uint64_t result = evaluate(self, ops, count);
    if (ops[count - 1].atom != DW_OP_stack_value && ops[count - 1].atom != DW_OP_regx)
        result = load(self, result);
    if (self->outcome == UNWIND_OK)
        *value = result;
    return self->outcome;
}

static enum unwind_result step_by_cfi(struct unwinder *unwinder, Dwarf_Frame *frame,
                                      struct registers *caller)
{
    struct dwarf_evaluation evaluation = {.unwinder = unwinder};
    Dwarf_Op *ops;
    size_t count;
    int link = dw.dwarf_frame_info(frame, NULL, NULL, &unwinder->interrupted);
    if (link < 0 || link >= REGISTER_COUNT || dw.dwarf_frame_cfa(frame, &ops, &count) != 0)
        return UNWIND_FAILED;
    evaluation.frame_address = caller->values[STACK_POINTER] = evaluate(&evaluation, ops, count);
    if (evaluation.outcome != UNWIND_OK)
        return evaluation.outcome;

    enum unwind_result step = UNWIND_FAILED;
    for (int number = 0; number < REGISTER_COUNT; number++) {
        enum unwind_result outcome =
            recover_register(&evaluation, frame, number, &caller->values[number]);
        step = number == link ? outcome : step;
    }
    caller->values[PROGRAM_COUNTER] = caller->values[link];
    return step;
}

static enum unwind_result step_by_frame_pointer(struct unwinder *unwinder, struct registers *caller)
{
    uint64_t frame = caller->values[FRAME_POINTER], *values = caller->values;
    unwinder->interrupted = false;
    if (frame == 0)
        return UNWIND_END;
    values[STACK_POINTER] = frame + 2 * sizeof frame;
    if (read_stack(unwinder, frame, &values[FRAME_POINTER]) == UNWIND_OK &&
        read_stack(unwinder, frame + sizeof frame, &values[PROGRAM_COUNTER]) == UNWIND_OK)
        return UNWIND_OK;
    bool is_near = frame - unwinder->stack_start < unwinder->stack_size + MAX_FRAME_SIZE;
    return unwinder->is_cut && is_near ? UNWIND_TRUNCATED : UNWIND_FAILED;
}

static enum unwind_result step_over_trampoline(struct unwinder *unwinder, struct registers *caller)
{
    uint64_t *values = caller->values, top = values[STACK_POINTER];
    if (values[FRAME_POINTER] == top)
        return step_by_frame_pointer(unwinder, caller);

    /* The stack is aligned for the call, but not in the first and last instructions. */
    uint64_t padding = unwinder->interrupted && top % 16 != 0 ? 0 : sizeof top;
    unwinder->interrupted = false;
    values[STACK_POINTER] = top + padding + sizeof top;
    return read_stack(unwinder, top + padding, &values[PROGRAM_COUNTER]);
}

static bool is_python_trampoline(const struct call_tree *calls, const struct stack_frame *frame)
{
    uint32_t function = calls->locations[frame->location].function;
    return PYTHON_OMITS_FRAME_POINTER && frame->object == NONE &&
           starts_with(calls->functions[function].name, PYTHON_PREFIX);
}

/* Uses the CFI if there is any, and otherwise the frame pointer, which JIT compilers keep. */
static enum unwind_result unwind_step(struct unwinder *unwinder, Dwarf_Frame *cfi,
                                      bool is_trampoline)
{
    struct registers caller = unwinder->registers;
    enum unwind_result step = cfi             ? step_by_cfi(unwinder, cfi, &caller)
                              : is_trampoline ? step_over_trampoline(unwinder, &caller)
                                              : step_by_frame_pointer(unwinder, &caller);
    if (step != UNWIND_OK)
        return step;

    const uint64_t *before = unwinder->registers.values;
    uint64_t code = caller.values[PROGRAM_COUNTER] &= CODE_ADDRESS_BITS;
    uint64_t stack = caller.values[STACK_POINTER];
    if (code == 0)
        return UNWIND_END;
    if (stack < before[STACK_POINTER] ||
        (stack == before[STACK_POINTER] && code == before[PROGRAM_COUNTER]))
        return UNWIND_FAILED;
    unwinder->registers = caller;
    return UNWIND_OK;
}

/* Fills in the frame, and returns its CFI or NULL. */
static Dwarf_Frame *identify(struct process_table *table, struct profiled_process *process,
                             const struct mapping *mapping, uint64_t address,
                             struct stack_frame *frame)
{
    *frame = (struct stack_frame){.object = mapping->object,
                                  .offset = address - mapping->start + mapping->offset};
    if (frame->object == NONE) {
        frame->location = jit_code_location(table->jit, process_jit_map(table, process), address);
        return NULL;
    }
    pid_t pid = object_cache_is_opened(&table->objects, frame->object)
                    ? process->pid
                    : process_or_ancestor(table, process);
    struct instruction instruction =
        object_cache_instruction(&table->objects, frame->object, frame->offset, pid);
    frame->location = instruction.location;
    return instruction.frame;
}

void unwind_sample(struct process_table *table, struct profiled_process *process,
                   const struct perf_record *record, struct backtrace *trace)
{
    struct unwinder unwinder = {
        .registers = record->sample.registers,
        .interrupted = true,
        .stack = sample_stack(record),
        .stack_start = record->sample.registers.values[STACK_POINTER],
        .stack_size = record->sample.stack_size,
        .is_cut = record->sample.fills_copy,
    };
    struct stack_frame *end = trace->storage + MAX_STACK_DEPTH, *frame = end;
    trace->end = record->sample.has_code ? UNWIND_OK : UNWIND_END;
    while (trace->end == UNWIND_OK && frame > trace->storage) {
        /* A return address may already belong to the next line, or the next function. */
        uint64_t address = unwinder.registers.values[PROGRAM_COUNTER] - !unwinder.interrupted;
        const struct mapping *mapping = process_mapping(process, address);
        trace->end = UNWIND_FAILED;
        if (!mapping)
            break;
        Dwarf_Frame *cfi = identify(table, process, mapping, address, --frame);
        if (unwinder.stack_size)
            trace->end =
                unwind_step(&unwinder, cfi, is_python_trampoline(table->objects.calls, frame));
    }
    if (trace->end == UNWIND_TRUNCATED && !unwinder.is_cut)
        trace->end = UNWIND_FAILED;
    trace->frames = frame;
    trace->depth = (size_t)(end - frame);
}
