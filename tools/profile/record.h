/* What the kernel tells of the program: its samples, and the changes to its processes. */
#pragma once

#include "profile/registers.h"

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

enum record_kind {
    RECORD_SAMPLE,
    RECORD_MAP,  /* of code */
    RECORD_EXEC, /* the maps are gone, and there is a new name */
    RECORD_FORK, /* of a thread too */
    RECORD_EXIT, /* of a thread */
    RECORD_LOSS,
    RECORD_THROTTLE,
};

struct sample {
    struct registers registers; /* in user space */
    bool in_kernel;
    bool has_code;     /* the program counter is known */
    size_t stack_size; /* of `bytes`, which start at the stack pointer */
};

struct mapped {
    uint64_t start, size, offset, inode, generation;
};

struct record {
    enum record_kind kind;
    pid_t pid;
    int64_t time_ns;
    size_t size; /* of all this */
    union {
        struct sample sample;
        struct mapped map;
        pid_t parent;
        uint64_t lost;
    };
    char bytes[]; /* a sample's stack, a map's path or an exec's name */
};

/* Asks for what record_read() expects. */
void record_layout(struct perf_event_attr *attributes, size_t stack_size);

/* A ring of bytes, whose size is a power of two, and a position that may lie beyond it. */
struct ring_reader {
    const char *bytes;
    size_t size;
    uint64_t at;
};

/* Moves past one of the kernel's records. Gives a copy to free, or NULL if it is of no use. */
struct record *record_read(struct ring_reader *reader);
