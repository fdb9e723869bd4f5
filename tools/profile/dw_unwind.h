/* From a function's registers to its caller's, by a copy of the top of the stack. */
#pragma once

#include "profile/registers.h"
#include "symbols/dw_object.h"

struct unwinder {
    struct registers registers;
    bool interrupted; /* the program counter is where the code stopped, and not a return address */
    const char *stack;
    uint64_t stack_start;
    size_t stack_size;
};

enum step {
    STEP_TAKEN,
    STEP_OUTERMOST,
    STEP_BEYOND_COPY,
    STEP_LOST,
};

/* By the compiler's table for the instruction; or where `frame` is NULL, by the frame pointer. */
enum step unwind_step(struct unwinder *unwinder, struct Dwarf_Frame_s *frame);
