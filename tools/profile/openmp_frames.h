/* Recognises an OpenMP runtime in a stack: which frames are its own, and whether it is waiting. */
#pragma once

#include "profile/unwind.h"

enum frame_role {
    ROLE_PROGRAM,
    ROLE_SYSTEM, /* any other function of the C library */
    ROLE_THREAD_START,
    ROLE_SYSTEM_HELPER, /* the runtime calls it for its own ends, so it is no region's body */
    ROLE_SYSTEM_WAIT,
    ROLE_RUNTIME,       /* this and the rest are in the runtime */
    ROLE_RUNTIME_ENTRY, /* libomp's, which calls the next role and then joins the team */
    ROLE_RUNTIME_START,
    ROLE_RUNTIME_INVOKE, /* calls a region's body */
    ROLE_RUNTIME_WAIT,
};

/* Set `objects`, and zero the rest. */
struct frame_roles {
    const struct object_cache *objects;
    uint8_t *by_function; /* to be freed */
    size_t count;
};

enum frame_role frame_role_at(struct frame_roles *roles, uint32_t location);

/* A stack, with indices from its outermost frame. */
struct stack_shape {
    const struct stack_frame *frames;
    uint8_t roles[MAX_STACK_DEPTH];
    size_t depth;
    bool is_worker; /* the runtime started the thread */
    size_t first;   /* the first frame that is not the start of a worker */
    size_t end;     /* where the program called the runtime code that is running; or `depth` */
    bool is_waiting;
};

void stack_shape_find(struct frame_roles *roles, const struct backtrace *trace,
                      struct stack_shape *shape);
