/* How an idle worker finds and runs the tasks of others. The pool's scheduling loop and the OpenMP
 * tasks of `prony throttle` both use it, so it needs only libc. */
#pragma once

#include "base/clock.h"
#include "tasks/pool.h"

/* How long a busy worker has to answer a request for tasks before sharing is forced. */
#define REQUEST_TIMEOUT (10 * MICROSECOND)

/* About the cost of sleeping and being woken in a virtual machine. */
#define SPIN_TIME (100 * MICROSECOND)

static inline void cpu_relax(void)
{
#if defined(__x86_64__) || defined(__i386__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

/* A shared task's `spawner` is cleared when the task finishes. */
static inline bool is_done(const struct task_worker *self, const struct prony_task *awaited)
{
    return awaited ? !LOAD_SEQ_CST(awaited->spawner) : self->pool->stopping;
}

/* Spins for `spin_ns` before each sleep. Returns NULL once `awaited` is done or the worker is
 * parked. */
struct prony_task *find_work(struct task_worker *self, const struct prony_task *awaited,
                             int64_t spin_ns);

/* Runs a task that was taken from a deque, and tells its spawner. */
void run_shared(struct task_worker *self, struct prony_task *task);

/* The calling thread's value for `help_stack_limit`, or 0 if its stack is unknown. */
uintptr_t thread_help_stack_limit(void);
