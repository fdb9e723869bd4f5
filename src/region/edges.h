/* The steps that enter and leave a region. They never wait for a lock. */
#pragma once

#include "region/interval.h"
#include "region/team.h"

#include <string.h>

/* Reading a thread's CPU clock is a system call, which costs several times as much as the rest of
 * an edge. For this long after a reading, the thread is taken to have stayed on its CPU. */
#define CPU_READING_LIFE (50 * MICROSECOND)

static inline bool cpu_reading_is_old(const struct thread_state *thread, int64_t now_ns)
{
    return now_ns - thread->cpu_read_at_ns > CPU_READING_LIFE;
}

static inline int64_t cpu_at_edge(struct thread_state *thread, int64_t now_ns)
{
    if (cpu_reading_is_old(thread, now_ns)) {
        thread->cpu_read_at_ns = now_ns;
        thread->off_cpu_ns = now_ns - clock_ns(CLOCK_THREAD_CPUTIME_ID);
    }
    advance_mark(&thread->edge_cpu_ns, now_ns - thread->off_cpu_ns);
    return thread->edge_cpu_ns;
}

static inline void start_timing(struct thread_region *node, int64_t now_ns, int64_t cpu_ns)
{
    stopwatch_start(&node->wall, now_ns);
    stopwatch_start(&node->cpu, cpu_ns);
}

static inline void stop_timing(struct thread_region *node, int64_t now_ns, int64_t cpu_ns)
{
    stopwatch_stop(&node->wall, now_ns);
    stopwatch_stop(&node->cpu, cpu_ns);
}

static inline void thread_read_counters(struct thread_state *thread)
{
    const struct count *counts = counters_read(thread->counters);
    for (size_t i = 0; i < thread->event_count; i++)
        thread->counts[i] += counts[i].rise;
}

/* Whatever is slow is done while the stopwatches are stopped. Reading counters is also a
 * cancellation point. */
static inline void thread_enter(struct thread_state *thread, struct thread_region *node)
{
    int64_t now_ns = monotonic_ns();
    if (cpu_reading_is_old(thread, now_ns) && interval_close_at_edge(now_ns))
        now_ns = monotonic_ns();
    if (thread->counters) {
        thread_read_counters(thread);
        memcpy(node->counts_at_entry, thread->counts, sizeof thread->counts);
        now_ns = monotonic_ns();
    }
    thread->innermost = node;
    int64_t cpu_ns = cpu_at_edge(thread, now_ns);
    start_timing(node, now_ns, cpu_ns);
    if (node->parent == &thread->root)
        start_timing(&thread->root, now_ns, cpu_ns);
    if (thread->is_main)
        team_main_enters(node->region);
}

static inline void thread_leave(struct thread_state *thread)
{
    struct thread_region *node = thread->innermost;
    int64_t now_ns = monotonic_ns();
    bool is_rare_edge = cpu_reading_is_old(thread, now_ns);
    int64_t cpu_ns = cpu_at_edge(thread, now_ns);
    stop_timing(node, now_ns, cpu_ns);
    if (node->parent == &thread->root)
        stop_timing(&thread->root, now_ns, cpu_ns);
    if (thread->is_main)
        team_main_leaves(node->region);
    node->reentries = 0;
    thread->innermost = node->parent;
    if (thread->counters) {
        thread_read_counters(thread);
        for (size_t i = 0; i < thread->event_count; i++)
            owner_add(&node->counts[i], thread->counts[i] - node->counts_at_entry[i]);
    }
    if (is_rare_edge)
        interval_close_at_edge(now_ns);
}
