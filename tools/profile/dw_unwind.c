/* libdw has an unwinder, which interprets the tables anew for every frame of every sample, and
 * reads each library anew for each process. This one applies the rules that libdw found once. */
#include "profile/dw_unwind.h"

#include "base/array.h"
#include "symbols/dw_library.h"

#include <string.h>

/* A DWARF expression at work. */
struct evaluation {
    const struct unwinder *unwinder;
    uint64_t frame_address;
    uint64_t stack[16];
    size_t depth;
    enum step outcome;
};

static enum step read_stack(const struct unwinder *unwinder, uint64_t address, uint64_t *word)
{
    uint64_t offset = address - unwinder->stack_start;
    if (address < unwinder->stack_start)
        return STEP_LOST;
    if (offset > unwinder->stack_size || unwinder->stack_size - offset < sizeof *word)
        return STEP_BEYOND_COPY;
    memcpy(word, unwinder->stack + offset, sizeof *word);
    return STEP_TAKEN;
}

static uint64_t give_up(struct evaluation *self)
{
    self->outcome = STEP_LOST;
    return 0;
}

static uint64_t pop(struct evaluation *self)
{
    return self->depth > 0 ? self->stack[--self->depth] : give_up(self);
}

static uint64_t register_value(struct evaluation *self, uint64_t number)
{
    return number < REGISTER_COUNT ? self->unwinder->registers.values[number] : give_up(self);
}

static uint64_t load(struct evaluation *self, uint64_t address)
{
    uint64_t word = 0;
    if (self->outcome == STEP_TAKEN)
        self->outcome = read_stack(self->unwinder, address, &word);
    return word;
}

static uint64_t combine(struct evaluation *self, unsigned operation)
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
        return give_up(self);
    }
}

/* Those that are found in the tables: for linkage stubs, signal frames and realigned stacks. */
static uint64_t operate(struct evaluation *self, const Dwarf_Op *op)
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
        return combine(self, op->atom);
    }
}

static uint64_t evaluate(struct evaluation *self, const Dwarf_Op *ops, size_t count)
{
    self->depth = 0;
    self->outcome = count <= LENGTH(self->stack) ? STEP_TAKEN : STEP_LOST;
    for (size_t i = 0; i < count && self->outcome == STEP_TAKEN; i++) {
        uint64_t value = operate(self, &ops[i]);
        self->stack[self->depth++] = value;
    }
    return self->outcome == STEP_TAKEN ? pop(self) : 0;
}

/* Leaves *value alone unless the table says where the caller's is, and it is there to read. */
static enum step recover(struct evaluation *self, Dwarf_Frame *frame, int number, uint64_t *value)
{
    Dwarf_Op room[3], *ops;
    size_t count;
    if (dw.dwarf_frame_register(frame, number, room, &ops, &count) != 0)
        return STEP_LOST;
    if (count == 0) /* undefined, or else unchanged */
        return ops ? STEP_OUTERMOST : STEP_TAKEN;

    uint64_t result = evaluate(self, ops, count);
    if (ops[count - 1].atom != DW_OP_stack_value && ops[count - 1].atom != DW_OP_regx)
        result = load(self, result);
    if (self->outcome == STEP_TAKEN)
        *value = result;
    return self->outcome;
}

static enum step step_by_table(struct unwinder *unwinder, Dwarf_Frame *frame,
                               struct registers *caller)
{
    struct evaluation evaluation = {.unwinder = unwinder};
    Dwarf_Op *ops;
    size_t count;
    int link = dw.dwarf_frame_info(frame, NULL, NULL, &unwinder->interrupted);
    if (link < 0 || link >= REGISTER_COUNT || dw.dwarf_frame_cfa(frame, &ops, &count) != 0)
        return STEP_LOST;
    evaluation.frame_address = caller->values[STACK_POINTER] = evaluate(&evaluation, ops, count);
    if (evaluation.outcome != STEP_TAKEN)
        return evaluation.outcome;

    enum step step = STEP_LOST;
    for (int number = 0; number < REGISTER_COUNT; number++) {
        enum step outcome = recover(&evaluation, frame, number, &caller->values[number]);
        step = number == link ? outcome : step;
    }
    caller->values[PROGRAM_COUNTER] = caller->values[link];
    return step;
}

static enum step step_by_frame_pointer(struct unwinder *unwinder, struct registers *caller)
{
    uint64_t frame = caller->values[FRAME_POINTER], *values = caller->values;
    unwinder->interrupted = false;
    if (frame == 0)
        return STEP_OUTERMOST;
    values[STACK_POINTER] = frame + 2 * sizeof frame;
    bool found = read_stack(unwinder, frame, &values[FRAME_POINTER]) == STEP_TAKEN &&
                 read_stack(unwinder, frame + sizeof frame, &values[PROGRAM_COUNTER]) == STEP_TAKEN;
    return found ? STEP_TAKEN : STEP_LOST;
}

enum step unwind_step(struct unwinder *unwinder, Dwarf_Frame *frame)
{
    struct registers caller = unwinder->registers;
    enum step step =
        frame ? step_by_table(unwinder, frame, &caller) : step_by_frame_pointer(unwinder, &caller);
    if (step != STEP_TAKEN)
        return step;

    const uint64_t *before = unwinder->registers.values;
    uint64_t code = caller.values[PROGRAM_COUNTER] &= CODE_ADDRESS_BITS;
    uint64_t stack = caller.values[STACK_POINTER];
    if (code == 0)
        return STEP_OUTERMOST;
    if (stack < before[STACK_POINTER] ||
        (stack == before[STACK_POINTER] && code == before[PROGRAM_COUNTER]))
        return STEP_LOST;
    unwinder->registers = caller;
    return STEP_TAKEN;
}
