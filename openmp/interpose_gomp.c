/* Interposes the libgomp calls that start a team. Their thread count is 0 unless the region has a
 * num_threads clause or a false `if` clause. */
#include "task_scheduler.h"
#include "team_member.h"

#include <stdlib.h>

typedef void body(void *data);

/* The rest of the arguments of each kind, as parameters and as passed on. */
#define BOUNDS      long start, long end, long step
#define PASS_BOUNDS start, end, step
#define PASS(...)   run_body, call, call->call.num_threads, ##__VA_ARGS__

struct gomp_call {
    void *reductions; /* libgomp reads this from the start of a body's data, if it has any */
    body *code;
    void *data;
    struct task_team *task_team;     /* NULL if the runtime schedules the tasks */
    struct task_thread *outer_tasks; /* the host's queue in the enclosing team */
    struct region_call call;
};

static void run_body(void *context)
{
    struct gomp_call *call = context;
    struct team_member member;
    member_enter(&member, &call->call);
    if (call->task_team)
        member.tasks = task_team_enter(call->task_team, &member);
    call->code(call->data);
    if (member.tasks)
        task_team_leave(member.tasks);
    member_leave(&member);
}

/* The runtime runs a nested team's last tasks after the host has left the body. Their children and
 * waits belong to that team too, so the enclosing team's queue is hidden for the whole call. */
static const struct omp_runtime *begin(struct gomp_call *call, body *code, void *data,
                                       unsigned requested)
{
    call->code = code;
    call->data = data;
    call->task_team = NULL;
    call->outer_tasks = current_member ? current_member->tasks : NULL;
    if (call->outer_tasks)
        current_member->tasks = NULL;
    call_begin(&call->call, site_at(code, ABI_GOMP), (struct region_origin){0}, requested);
    return call->call.runtime;
}

static void end_call(struct gomp_call *call)
{
    call_end(&call->call);
    if (call->outer_tasks)
        current_member->tasks = call->outer_tasks;
}

static void create_task_team(struct gomp_call *call)
{
    if (call->call.scheduler == TASKS_ON_QUEUES)
        call->task_team =
            task_team_new(call->call.runtime, call->call.packing, call->call.max_threads);
}

#define COMBINED(name, arguments, ...)                                                             \
    INTERPOSED void name(body *code, void *data, unsigned requested, __VA_ARGS__);                 \
    void name(body *code, void *data, unsigned requested, __VA_ARGS__)                             \
    {                                                                                              \
        struct gomp_call call[1];                                                                  \
        const struct omp_runtime *runtime = begin(call, code, data, requested);                    \
        create_task_team(call);                                                                    \
        REAL(runtime, name)(arguments);                                                            \
        task_team_free(call->task_team);                                                           \
        end_call(call);                                                                            \
    }
#define CHUNKED_LOOP(name)                                                                         \
    COMBINED(name, PASS(PASS_BOUNDS, chunk, flags), BOUNDS, long chunk, unsigned flags)
#define RUNTIME_LOOP(name) COMBINED(name, PASS(PASS_BOUNDS, flags), BOUNDS, unsigned flags)

COMBINED(GOMP_parallel, PASS(flags), unsigned flags)
COMBINED(GOMP_parallel_sections, PASS(count, flags), unsigned count, unsigned flags)
CHUNKED_LOOP(GOMP_parallel_loop_static)
CHUNKED_LOOP(GOMP_parallel_loop_dynamic)
CHUNKED_LOOP(GOMP_parallel_loop_guided)
CHUNKED_LOOP(GOMP_parallel_loop_nonmonotonic_dynamic)
CHUNKED_LOOP(GOMP_parallel_loop_nonmonotonic_guided)
RUNTIME_LOOP(GOMP_parallel_loop_runtime)
RUNTIME_LOOP(GOMP_parallel_loop_nonmonotonic_runtime)
RUNTIME_LOOP(GOMP_parallel_loop_maybe_nonmonotonic_runtime)

INTERPOSED unsigned GOMP_parallel_reductions(body *code, void *data, unsigned requested,
                                             unsigned flags);
unsigned GOMP_parallel_reductions(body *code, void *data, unsigned requested, unsigned flags)
{
    struct gomp_call call[1];
    call->reductions = *(void **)data;
    const struct omp_runtime *runtime = begin(call, code, data, requested);
    unsigned team = REAL(runtime, GOMP_parallel_reductions)(PASS(flags));
    end_call(call);
    return team;
}

/* Before gcc 4.9 a region was a call that starts the team, the host's own call of the body, and a
 * call that ends the team. */
static _Thread_local struct open_call {
    struct gomp_call call;
    struct team_member host;
    struct open_call *outer;
} * innermost;

static struct gomp_call *open_call(body *code, void *data, unsigned requested)
{
    struct open_call *opened = aligned_alloc(_Alignof(struct open_call), sizeof *opened);
    if (!opened)
        fatal_error("out of memory");
    begin(&opened->call, code, data, requested);
    if (opened->call.call.scheduler == TASKS_ON_QUEUES)
        opened->call.call.scheduler = FALLBACK_OLD_COMPILER;
    opened->outer = innermost;
    innermost = opened;
    return &opened->call;
}

#define START(name, arguments, ...)                                                                \
    INTERPOSED void name(body *code, void *data, unsigned requested, ##__VA_ARGS__);               \
    void name(body *code, void *data, unsigned requested, ##__VA_ARGS__)                           \
    {                                                                                              \
        struct gomp_call *call = open_call(code, data, requested);                                 \
        REAL(call->call.runtime, name)(arguments);                                                 \
        member_enter(&innermost->host, &call->call);                                               \
    }
#define CHUNKED_LOOP_START(name) START(name, PASS(PASS_BOUNDS, chunk), BOUNDS, long chunk)

START(GOMP_parallel_start, PASS())
START(GOMP_parallel_sections_start, PASS(count), unsigned count)
START(GOMP_parallel_loop_runtime_start, PASS(PASS_BOUNDS), BOUNDS)
CHUNKED_LOOP_START(GOMP_parallel_loop_static_start)
CHUNKED_LOOP_START(GOMP_parallel_loop_dynamic_start)
CHUNKED_LOOP_START(GOMP_parallel_loop_guided_start)

INTERPOSED void GOMP_parallel_end(void);
void GOMP_parallel_end(void)
{
    struct open_call *ending = innermost;
    if (!ending)
        fatal_error("the program ends a parallel region that it has not started");
    innermost = ending->outer;
    member_leave(&ending->host);
    REAL(ending->host.runtime, GOMP_parallel_end)();
    end_call(&ending->call);
    free(ending);
}
