/* Interposes libgomp's task calls. They go to the team's queues if it has them. */
#include "task_scheduler.h"
#include "team_member.h"

#define CALLER __builtin_return_address(0)

enum {
    FLAG_FINAL = 1 << 1,
    FLAG_DEPEND = 1 << 3,
    FLAG_UP = 1 << 8,
    FLAG_GRAINSIZE = 1 << 9,
    FLAG_IF = 1 << 10,
    FLAG_NOGROUP = 1 << 11,
    FLAG_STRICT = 1 << 14,
};

/* The children of a final task are final, and run at once. */
static inline void create_task(struct task_thread *thread, struct task_request *request,
                               bool may_defer, unsigned flags, void **depend)
{
    bool is_included = thread->frame->is_final;
    request->is_final = is_included || flags & FLAG_FINAL;
    thread->member->has_made_tasks = true;
    if (may_defer && !is_included)
        task_spawn(thread, request, depend);
    else
        task_run_undeferred(thread, request, depend);
}

/* Older compilers pass fewer arguments, and set no flag that would need the rest. */
#define TASK_PARAMETERS                                                                            \
    (task_body * body, void *data, task_data_copier *copy, long size, long alignment,              \
     bool may_defer, unsigned flags, void **depend, int priority, void *detach)
#define TASK_ARGUMENTS body, data, copy, size, alignment, may_defer, flags, depend, priority, detach

INTERPOSED void GOMP_task TASK_PARAMETERS;

/* Not inlined, so that the common case needs no stack frame. */
__attribute__((noinline)) static void create_any_task TASK_PARAMETERS
{
    struct task_thread *thread = task_thread_of_caller(body);
    if (!thread) {
        member_count_runtime_task(current_member);
        REAL(runtime_of_caller(body, ABI_GOMP), GOMP_task)(TASK_ARGUMENTS);
        return;
    }
    struct task_request request = {.body = body,
                                   .data = data,
                                   .copy = copy,
                                   .size = (size_t)size,
                                   .alignment = (size_t)alignment};
    create_task(thread, &request, may_defer, flags, flags & FLAG_DEPEND ? depend : NULL);
}

void GOMP_task TASK_PARAMETERS
{
    struct team_member *member = current_member;
    bool is_plain = may_defer && !copy && !(flags & (FLAG_FINAL | FLAG_DEPEND));
    if (is_plain && member && member->tasks && member->runtime->is_global &&
        !member->tasks->frame->is_final) {
        member->has_made_tasks = true;
        task_spawn_plain(member->tasks, body, data, (size_t)size, (size_t)alignment);
    } else {
        create_any_task(TASK_ARGUMENTS);
    }
}

#define TASK_CALL(name, function)                                                                  \
    INTERPOSED void name(void);                                                                    \
    void name(void)                                                                                \
    {                                                                                              \
        struct task_thread *thread = task_thread_of_caller(CALLER);                                \
        if (thread)                                                                                \
            function(thread);                                                                      \
        else                                                                                       \
            REAL(runtime_of_caller(CALLER, ABI_GOMP), name)();                                     \
    }

TASK_CALL(GOMP_taskwait, task_wait_for_children)
TASK_CALL(GOMP_taskgroup_start, task_group_begin)
TASK_CALL(GOMP_taskgroup_end, task_group_end)

INTERPOSED void GOMP_taskwait_depend(void **depend);
void GOMP_taskwait_depend(void **depend)
{
    struct task_thread *thread = task_thread_of_caller(CALLER);
    if (!thread)
        REAL(runtime_of_caller(CALLER, ABI_GOMP), GOMP_taskwait_depend)(depend);
    else
        task_wait_for_dependences(thread, depend);
}

/* A copyprivate clause has a barrier inside these calls, at which the team must run its tasks. */
INTERPOSED void *GOMP_single_copy_start(void);
void *GOMP_single_copy_start(void)
{
    struct task_thread *thread = task_thread_of_caller(CALLER);
    if (!thread)
        return REAL(runtime_of_caller(CALLER, ABI_GOMP), GOMP_single_copy_start)();
    bool is_chosen = thread->member->runtime->GOMP_single_start();
    return is_chosen ? NULL : task_barrier_broadcast(thread, NULL);
}

INTERPOSED void GOMP_single_copy_end(void *data);
void GOMP_single_copy_end(void *data)
{
    struct task_thread *thread = task_thread_of_caller(CALLER);
    if (!thread)
        REAL(runtime_of_caller(CALLER, ABI_GOMP), GOMP_single_copy_end)(data);
    else
        task_barrier_broadcast(thread, data);
}

#define IN_FINAL(name)                                                                             \
    INTERPOSED int name(void);                                                                     \
    int name(void)                                                                                 \
    {                                                                                              \
        const struct team_member *member = current_member;                                         \
        if (member && member->tasks)                                                               \
            return member->tasks->frame->is_final;                                                 \
        return REAL(member ? member->runtime : site_at(CALLER, ABI_STANDARD)->runtime, name)();    \
    }

IN_FINAL(omp_in_final)
IN_FINAL(omp_in_final_) /* Fortran's */

/* How a taskloop's iterations are divided. */
struct loop_division {
    uint64_t tasks, each; /* iterations */
    uint64_t longer;      /* this many tasks, the first ones, have one more */
};

/* A program can see the division through firstprivate variables, so it is the same as libgomp's.
 * `clause` is the value of grainsize or num_tasks, or 0. */
static struct loop_division divide(uint64_t iterations, unsigned flags, uint64_t clause,
                                   unsigned threads)
{
    if (flags & FLAG_GRAINSIZE && flags & FLAG_STRICT && clause < iterations)
        return (struct loop_division){.tasks = (iterations - 1) / clause + 1, .each = clause};
    uint64_t tasks = flags & FLAG_GRAINSIZE ? iterations / clause : clause ? clause : threads;
    tasks = tasks < 1 ? 1 : tasks > iterations ? iterations : tasks;
    return (struct loop_division){tasks, iterations / tasks, iterations % tasks};
}

/* Unsigned arithmetic serves for both types of loop. */
struct task_loop {
    uint64_t start, end, step;
    bool is_up;
    size_t bound_size; /* of the type in which the compiler keeps the bounds */
    unsigned flags;
    uint64_t clause;
};

/* Each task's data starts with its bounds. The loop is not empty. */
static void run_loop(struct task_thread *thread, struct task_request request, struct task_loop loop)
{
    uint64_t left = loop.is_up ? (loop.end - loop.start - 1) / loop.step + 1
                               : (loop.start - loop.end - 1) / -loop.step + 1;
    unsigned threads = (unsigned)thread->member->runtime->omp_get_num_threads();
    struct loop_division division = divide(left, loop.flags, loop.clause, threads);
    if (!(loop.flags & FLAG_NOGROUP))
        task_group_begin(thread);
    for (uint64_t i = 0; i < division.tasks; i++) {
        uint64_t count = division.each + (i < division.longer);
        count = count < left ? count : left;
        uint64_t wide[] = {loop.start, loop.start + count * loop.step};
        uint32_t narrow[] = {(uint32_t)wide[0], (uint32_t)wide[1]};
        request.prefix = loop.bound_size == sizeof *wide ? (void *)wide : (void *)narrow;
        request.prefix_size = 2 * loop.bound_size;
        create_task(thread, &request, loop.flags & FLAG_IF, loop.flags, NULL);
        loop.start = wide[1];
        left -= count;
    }
    if (!(loop.flags & FLAG_NOGROUP))
        task_group_end(thread);
}

#define TASKLOOP_PARAMETERS(type)                                                                  \
    (task_body * body, void *data, task_data_copier *copy, long size, long alignment,              \
     unsigned flags, unsigned long clause, int priority, type start, type end, type step)
#define TASKLOOP(name, type, counts_up)                                                            \
    INTERPOSED void name TASKLOOP_PARAMETERS(type);                                                \
    void name TASKLOOP_PARAMETERS(type)                                                            \
    {                                                                                              \
        struct task_thread *thread = task_thread_of_caller(CALLER);                                \
        struct task_request request = {.body = body,                                               \
                                       .data = data,                                               \
                                       .copy = copy,                                               \
                                       .size = (size_t)size,                                       \
                                       .alignment = (size_t)alignment};                            \
        struct task_loop loop = {(uint64_t)start, (uint64_t)end, (uint64_t)step, counts_up,        \
                                 sizeof(type),    flags,         clause};                          \
        if (!thread) {                                                                             \
            member_count_runtime_task(current_member);                                             \
            REAL(runtime_of_caller(CALLER, ABI_GOMP), name)                                        \
            (body, data, copy, size, alignment, flags, clause, priority, start, end, step);        \
        } else if (loop.is_up ? start < end : start > end) {                                       \
            run_loop(thread, request, loop);                                                       \
        }                                                                                          \
    }

TASKLOOP(GOMP_taskloop, long, step > 0)
TASKLOOP(GOMP_taskloop_ull, unsigned long long, (flags & FLAG_UP) != 0)
