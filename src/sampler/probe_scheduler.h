/* Decides where and when the probes run. To measure a subject, they follow it from CPU to CPU and
 * run every few milliseconds. Otherwise they visit the busy CPUs before each frame. */
#pragma once

#include "source/common/probe.h"

#include <pthread.h>

struct probe_scheduler;

/* `lock` is held while a frame is taken. Close the scheduler even after a failure. */
int probe_scheduler_open(const struct machine *machine, const struct source_options *options,
                         pthread_mutex_t *lock, struct probe_scheduler **scheduler);
void probe_scheduler_close(struct probe_scheduler *scheduler);
int probe_scheduler_add(struct probe_scheduler *scheduler, const struct probe *probe, void *state);

/* Call with the lock held. At an edge, it leaves the calling thread where it is. */
void probe_scheduler_before_frame(struct probe_scheduler *scheduler, enum edge edge);

/* When the probes' own thread should next call probe_scheduler_visit(), without the lock; or
 * NO_DEADLINE. */
int64_t probe_scheduler_due(const struct probe_scheduler *scheduler);
void probe_scheduler_visit(struct probe_scheduler *scheduler);
