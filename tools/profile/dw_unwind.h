/* DWARF stack unwinding, from a sample's registers and its copy of the top of the stack. */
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

enum unwind_result {
    UNWIND_OK,
    UNWIND_END,
    UNWIND_TRUNCATED,
    UNWIND_FAILED,
};

/* Uses the call frame information (CFI), or the frame pointer if `frame` is NULL. */
enum unwind_result unwind_step(struct unwinder *unwinder, struct Dwarf_Frame_s *frame);
