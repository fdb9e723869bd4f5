/* Samples the stacks of threads and their descendants, a cgroup or the machine with perf_event. A
 * background thread drains the ring buffers, so that no sample is lost while a large library's
 * symbols are being read. */
#pragma once

#include "machine/machine.h"
#include "machine/process_tree.h"
#include "profile/perf_record.h"

struct perf_sampler_options {
    const struct machine *machine;
    const struct thread_id *threads; /* with none, whatever runs on each CPU is sampled */
    size_t thread_count;
    const char *cgroup; /* or only what belongs to the cgroup in this directory */
    bool from_exec;     /* start sampling when the only thread calls exec */
    int64_t period_ns;
    size_t stack_size;
};

struct perf_sampler;

/* A permission error includes the remedy. The caller must already have blocked signals. */
int perf_sampler_open(const struct perf_sampler_options *options, struct perf_sampler **sampler);
void perf_sampler_close(struct perf_sampler *sampler);

bool perf_sampler_includes_kernel(const struct perf_sampler *sampler);

/* Passes every record up to `until_ns`, which must not be in the future, to `take` in time order.
 * Returns the number of samples dropped so far because the queue was full. */
uint64_t perf_sampler_collect(struct perf_sampler *sampler, int64_t until_ns,
                              void (*take)(const struct perf_record *record, void *context),
                              void *context);
