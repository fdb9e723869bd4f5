/* Unwinds the user-space stack of a sample, from its registers and its copy of the stack. */
#pragma once

#include "profile/process_table.h"

struct stack_frame {
    uint32_t location;
    uint32_t object; /* NONE for generated code */
    uint64_t offset; /* in that file */
};

enum unwind_result {
    UNWIND_OK,        /* the stack is deeper than MAX_STACK_DEPTH */
    UNWIND_END,       /* it is complete */
    UNWIND_TRUNCATED, /* it is deeper than the copy */
    UNWIND_FAILED,
};

struct backtrace {
    const struct stack_frame *frames; /* from the outermost */
    size_t depth;
    enum unwind_result end;
    struct stack_frame storage[MAX_STACK_DEPTH];
};

void unwind_sample(struct process_table *table, struct profiled_process *process,
                   const struct perf_record *record, struct backtrace *trace);
