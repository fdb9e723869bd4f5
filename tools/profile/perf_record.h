/* Decodes perf_event records: stack samples, and mmap, exec, fork and exit events. */
#pragma once

#include "profile/registers.h"

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <string.h>
#include <sys/types.h>

enum perf_record_kind {
    RECORD_SAMPLE,
    RECORD_MAP,    /* of code */
    RECORD_EXEC,   /* the maps are gone, and there is a new name */
    RECORD_RENAME, /* of a thread */
    RECORD_FORK,   /* of a thread too */
    RECORD_EXIT,   /* of a thread */
    RECORD_LOSS,
    RECORD_THROTTLE,
};

struct stack_sample {
    struct registers registers; /* in user space */
    bool in_kernel;
    bool has_code;   /* the program counter is known */
    bool fills_copy; /* so the stack may be deeper */
    size_t kernel_depth, stack_size;
};

struct mmap_event {
    uint64_t start, size, offset, inode, generation;
};

struct perf_record {
    enum perf_record_kind kind;
    pid_t pid, tid;
    int64_t time_ns;
    size_t size; /* including `bytes` */
    union {
        struct stack_sample sample;
        struct mmap_event map;
        struct {
            pid_t pid, tid;
        } parent;
        uint64_t lost;
    };
    char bytes[]; /* a sample's two stacks, a map's path or a thread's name */
};

/* An address in the kernel's stack, from the innermost. */
static inline uint64_t sample_kernel_address(const struct perf_record *record, size_t index)
{
    uint64_t address;
    memcpy(&address, record->bytes + index * sizeof address, sizeof address);
    return address;
}

/* The copy of the user's stack, which starts at the stack pointer. */
static inline const char *sample_stack(const struct perf_record *record)
{
    return record->bytes + record->sample.kernel_depth * sizeof(uint64_t);
}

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
