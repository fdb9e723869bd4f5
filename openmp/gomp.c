/* The calls with which gcc's code starts a team. Each has a number of threads, which is 0 unless
 * the region has a num_threads or an `if` that is false. */
#include "call.h"

#include <stdlib.h>

typedef void body(void *data);

/* The rest of the arguments of each kind, as parameters and as passed on. */
#define BOUNDS      long start, long end, long step
#define PASS_BOUNDS start, end, step
#define PASS(...)   code, data, call->num_threads, ##__VA_ARGS__

static const struct runtime *begin(struct call *call, body *code, unsigned asked)
{
    struct site *site = site_at(code, DIALECT_GOMP);
    call_begin(call, site, (struct origin){0}, asked);
    return site->runtime;
}

#define WHOLE(name, arguments, ...)                                                                \
    INTERPOSED void name(body *code, void *data, unsigned asked, __VA_ARGS__);                     \
    void name(body *code, void *data, unsigned asked, __VA_ARGS__)                                 \
    {                                                                                              \
        struct call call[1];                                                                       \
        const struct runtime *runtime = begin(call, code, asked);                                  \
        REAL(runtime, name)(arguments);                                                            \
        call_end(call);                                                                            \
    }
#define CHUNKED_LOOP(name)                                                                         \
    WHOLE(name, PASS(PASS_BOUNDS, chunk, flags), BOUNDS, long chunk, unsigned flags)
#define RUNTIME_LOOP(name) WHOLE(name, PASS(PASS_BOUNDS, flags), BOUNDS, unsigned flags)

WHOLE(GOMP_parallel, PASS(flags), unsigned flags)
WHOLE(GOMP_parallel_sections, PASS(count, flags), unsigned count, unsigned flags)
CHUNKED_LOOP(GOMP_parallel_loop_static)
CHUNKED_LOOP(GOMP_parallel_loop_dynamic)
CHUNKED_LOOP(GOMP_parallel_loop_guided)
CHUNKED_LOOP(GOMP_parallel_loop_nonmonotonic_dynamic)
CHUNKED_LOOP(GOMP_parallel_loop_nonmonotonic_guided)
RUNTIME_LOOP(GOMP_parallel_loop_runtime)
RUNTIME_LOOP(GOMP_parallel_loop_nonmonotonic_runtime)
RUNTIME_LOOP(GOMP_parallel_loop_maybe_nonmonotonic_runtime)

INTERPOSED unsigned GOMP_parallel_reductions(body *code, void *data, unsigned asked,
                                             unsigned flags);
unsigned GOMP_parallel_reductions(body *code, void *data, unsigned asked, unsigned flags)
{
    struct call call[1];
    const struct runtime *runtime = begin(call, code, asked);
    unsigned team = REAL(runtime, GOMP_parallel_reductions)(PASS(flags));
    call_end(call);
    return team;
}

/* Before gcc 4.9 a region was a call that starts the team, the body, and a call that ends it. */
static _Thread_local struct open_call {
    struct call call;
    const struct runtime *runtime;
    struct open_call *outer;
} * innermost;

static struct call *open_call(body *code, unsigned asked)
{
    struct open_call *opened = malloc(sizeof *opened);
    if (!opened)
        give_up("out of memory");
    opened->runtime = begin(&opened->call, code, asked);
    opened->outer = innermost;
    innermost = opened;
    return &opened->call;
}

#define START(name, arguments, ...)                                                                \
    INTERPOSED void name(body *code, void *data, unsigned asked, ##__VA_ARGS__);                   \
    void name(body *code, void *data, unsigned asked, ##__VA_ARGS__)                               \
    {                                                                                              \
        struct call *call = open_call(code, asked);                                                \
        REAL(innermost->runtime, name)(arguments);                                                 \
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
        give_up("the program ends a parallel region that it has not started");
    innermost = ending->outer;
    REAL(ending->runtime, GOMP_parallel_end)();
    call_end(&ending->call);
    free(ending);
}
