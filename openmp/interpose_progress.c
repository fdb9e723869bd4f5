/* Interposes barriers and the calls that hand out loop chunks, to measure progress inside a region.
 * Guided schedules are left out where the entry point tells, since their chunks keep shrinking. */
#include "task_scheduler.h"
#include "team_member.h"

#define CALLERS_RUNTIME(abi) runtime_of_caller(__builtin_return_address(0), abi)

#define GOMP_BARRIER(name)                                                                         \
    INTERPOSED void name(void);                                                                    \
    void name(void)                                                                                \
    {                                                                                              \
        struct task_thread *thread = task_thread_of_caller(__builtin_return_address(0));           \
        if (thread)                                                                                \
            task_barrier(thread);                                                                  \
        member_set_working(current_member, false);                                                 \
        REAL(CALLERS_RUNTIME(ABI_GOMP), name)();                                                   \
        member_count_barrier(current_member);                                                      \
    }

GOMP_BARRIER(GOMP_barrier)
GOMP_BARRIER(GOMP_loop_end)
GOMP_BARRIER(GOMP_sections_end)

#define GOMP_NEXT_CHUNK(name, type)                                                                \
    INTERPOSED bool name(type start, type end);                                                    \
    bool name(type start, type end)                                                                \
    {                                                                                              \
        member_count_step(current_member);                                                         \
        return REAL(CALLERS_RUNTIME(ABI_GOMP), name)(start, end);                                  \
    }
#define GOMP_SCHEDULE(schedule)                                                                    \
    GOMP_NEXT_CHUNK(GOMP_loop_##schedule##_next, long *)                                           \
    GOMP_NEXT_CHUNK(GOMP_loop_ull_##schedule##_next, unsigned long long *)

GOMP_SCHEDULE(dynamic)
GOMP_SCHEDULE(nonmonotonic_dynamic)
GOMP_SCHEDULE(runtime)
GOMP_SCHEDULE(nonmonotonic_runtime)
GOMP_SCHEDULE(maybe_nonmonotonic_runtime)

INTERPOSED void __kmpc_barrier(const void *location, int32_t thread);
void __kmpc_barrier(const void *location, int32_t thread)
{
    member_set_working(current_member, false);
    REAL(CALLERS_RUNTIME(ABI_KMP), __kmpc_barrier)(location, thread);
    member_count_barrier(current_member);
}

#define KMP_NEXT_CHUNK(name)                                                                       \
    INTERPOSED int name(const void *location, int32_t thread, int32_t *is_last, void *lower,       \
                        void *upper, void *stride);                                                \
    int name(const void *location, int32_t thread, int32_t *is_last, void *lower, void *upper,     \
             void *stride)                                                                         \
    {                                                                                              \
        member_count_step(current_member);                                                         \
        const struct omp_runtime *runtime = CALLERS_RUNTIME(ABI_KMP);                              \
        return REAL(runtime, name)(location, thread, is_last, lower, upper, stride);               \
    }

KMP_NEXT_CHUNK(__kmpc_dispatch_next_4)
KMP_NEXT_CHUNK(__kmpc_dispatch_next_4u)
KMP_NEXT_CHUNK(__kmpc_dispatch_next_8)
KMP_NEXT_CHUNK(__kmpc_dispatch_next_8u)

INTERPOSED int32_t __kmpc_omp_task(const void *location, int32_t thread, void *task);
int32_t __kmpc_omp_task(const void *location, int32_t thread, void *task)
{
    member_count_runtime_task(current_member);
    return REAL(CALLERS_RUNTIME(ABI_KMP), __kmpc_omp_task)(location, thread, task);
}
