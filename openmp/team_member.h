/* A thread's part in one call of a parallel region, and the progress that it makes there. */
#pragma once

#include "region_call.h"

struct team_member {
    struct region_call *call;
    const struct omp_runtime *runtime;
    struct team_member *outer; /* in the enclosing region */
    struct task_thread *tasks; /* NULL if the runtime schedules the tasks */
    bool is_host, has_made_tasks;
    int blocktime_ms; /* libomp's own setting while it is overridden; otherwise 0 */

    /* Steps are reported in batches, whose size adapts to their rate. */
    unsigned steps, batch;
    int64_t reported_ns;
    uint64_t barriers;
};

/* This thread's innermost membership, or NULL outside any region. */
extern _Thread_local struct team_member *current_member;

/* Each thread calls these around the body of the region. */
void member_enter(struct team_member *member, struct region_call *call);
void member_leave(struct team_member *member);

void member_report_steps(struct team_member *member);

/* A thread's instructions count as progress only while it is working, rather than waiting. */
static inline void member_set_working(const struct team_member *member, bool is_working)
{
    if (member && member->call->packing)
        packing_set_working(is_working);
}

/* A step is a loop chunk or a task. */
static inline void member_count_step(struct team_member *member)
{
    if (member && ++member->steps >= member->batch)
        member_report_steps(member);
}

static inline void member_count_runtime_task(struct team_member *member)
{
    if (member)
        member->has_made_tasks = true;
    member_count_step(member);
}

/* A barrier is one step for the whole team. */
void member_count_barrier(struct team_member *member);

const struct omp_runtime *runtime_of_other_caller(const void *caller, enum openmp_abi abi);

/* The runtime for a call that is made inside a region's body, or in serial code. */
static inline const struct omp_runtime *runtime_of_caller(const void *caller, enum openmp_abi abi)
{
    const struct team_member *member = current_member;
    if (member && member->runtime->is_global && member->runtime->abi == abi)
        return member->runtime;
    return runtime_of_other_caller(caller, abi);
}

/* NULL if the caller's runtime schedules its tasks. */
static inline struct task_thread *task_thread_of_caller(const void *caller)
{
    const struct team_member *member = current_member;
    bool is_queued = member && member->tasks &&
                     (member->runtime->is_global ||
                      member->runtime->omp_get_thread_num ==
                          runtime_of_other_caller(caller, ABI_GOMP)->omp_get_thread_num);
    return is_queued ? member->tasks : NULL;
}
