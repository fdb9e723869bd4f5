/* Sleeping and waking. A worker announces its rest, looks again at what it waits for, and only then
 * sleeps. A waker changes that thing, and only then looks for an announcement. All of it is
 * sequentially consistent, so one of the two sees the other. */
#pragma once

#include "tasks/pool.h"

void announce_rest(struct worker *self, enum rest rest);

/* Ends the announcement: at once, or after sleeping until it is woken. */
void end_rest(struct worker *self, enum rest rest, bool sleep);

void wake(struct worker *worker);
void wake_all(struct prony_tasks *pool);

/* Wakes the nearest idle workers, until every queued task has somebody looking for it. */
void rouse_for_queued(const struct worker *self);

static inline void relax(void)
{
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}
