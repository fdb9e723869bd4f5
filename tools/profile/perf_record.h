/* Decodes perf_event records: stack samples, and mmap, exec, fork and exit events. */
#pragma once

#include "profile/registers.h"

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

enum perf_record_kind {
    RECORD_SAMPLE,
    RECORD_MAP,  /* of code */
    RECORD_EXEC, /* the maps are gone, and there is a new name */
    RECORD_FORK, /* of a thread too */
    RECORD_EXIT, /* of a thread */
    RECORD_LOSS,
    RECORD_THROTTLE,
};

struct stack_sample {
    struct registers registers; /* in user space */
    bool in_kernel;
    bool has_code;     /* the program counter is known */
    size_t stack_size; /* of `bytes`, which start at the stack pointer */
};

struct mmap_event {
    uint64_t start, size, offset, inode, generation;
};

struct perf_record {
    enum perf_record_kind kind;
    pid_t pid;
    int64_t time_ns;
    size_t size; /* including `bytes` */
    union {
        struct stack_sample sample;
        struct mmap_event map;
        pid_t parent;
        uint64_t lost;
    };
    char bytes[]; /* a sample's stack, a map's path or an exec's name */
};

/* Requests the record layout that record_read() expects. */
void record_set_layout(struct perf_event_attr *attributes, size_t stack_size);

/* A position in a ring buffer whose size is a power of two. The position wraps when it is used. */
struct ring_reader {
    const char *bytes;
    size_t size;
    uint64_t at;
};

/* Consumes one record. Returns a copy for the caller to free, or NULL for an irrelevant record. */
struct perf_record *record_read(struct ring_reader *reader);
