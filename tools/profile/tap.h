/* Samples threads and their descendants with perf_event. A thread of its own empties the kernel's
 * rings, so that nothing is lost while a large library is being read. */
#pragma once

#include "machine/machine.h"
#include "machine/process_tree.h"
#include "profile/record.h"

struct tap_options {
    const struct machine *machine;
    const struct thread_id *threads;
    size_t thread_count;
    bool from_exec; /* the one thread has yet to exec, and is of no interest until then */
    int64_t period_ns;
    size_t stack_size;
    void (*seen_on)(unsigned cpu); /* called, on any thread, with a CPU that the program is using */
};

struct tap;

/* A refusal's error has the remedy. Signals must be blocked by now. */
int tap_open(const struct tap_options *options, struct tap **tap);
void tap_close(struct tap *tap);

bool tap_sees_kernel(const struct tap *tap);

/* Hands over, in the order of time, every record until that time, which must have come. */
void tap_collect(struct tap *tap, int64_t until_ns,
                 void (*take)(const struct record *record, void *context), void *context);

/* The samples that were dropped because too many were waiting. */
uint64_t tap_dropped(struct tap *tap);
