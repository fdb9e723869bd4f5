/* Interposes the libgomp calls that start a team. Their thread count is 0 unless the region has a
 * num_threads clause or a false `if` clause. */
#include "region_call.h"

#include <stdlib.h>

typedef void body(void *data);

/* The rest of the arguments of each kind, as parameters and as passed on. */
#define BOUNDS      long start, long end, long step
#define PASS_BOUNDS start, end, step
#define PASS(...)   code, data, call->num_threads, ##__VA_ARGS__

static const struct omp_runtime *begin(struct region_call *call, body *code, unsigned requested)
{
    struct call_site *site = site_at(code, ABI_GOMP);
    call_begin(call, site, (struct region_origin){0}, requested);
    return site->runtime;
}

#define COMBINED(name, arguments, ...)                                                             \
    INTERPOSED void name(body *code, void *data, unsigned requested, __VA_ARGS__);                 \
    void name(body *code, void *data, unsigned requested, __VA_ARGS__)                             \
    {                                                                                              \
        struct region_call call[1];                                                                \
        const struct omp_runtime *runtime = begin(call, code, requested);                          \
        REAL(runtime, name)(arguments);                                                            \
        call_end(call);                                                                            \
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
    struct region_call call[1];
    const struct omp_runtime *runtime = begin(call, code, requested);
    unsigned team = REAL(runtime, GOMP_parallel_reductions)(PASS(flags));
    call_end(call);
    return team;
}

/* Before gcc 4.9 a region was a call that starts the team, the body, and a call that ends it. */
static _Thread_local struct open_call {
    struct region_call call;
    const struct omp_runtime *runtime;
    struct open_call *outer;
} * innermost;

static struct region_call *open_call(body *code, unsigned requested)
{
    struct open_call *opened = malloc(sizeof *opened);
    if (!opened)
        fatal_error("out of memory");
    opened->runtime = begin(&opened->call, code, requested);
    opened->outer = innermost;
    innermost = opened;
    return &opened->call;
}

#define START(name, arguments, ...)                                                                \
    INTERPOSED void name(body *code, void *data, unsigned requested, ##__VA_ARGS__);               \
    void name(body *code, void *data, unsigned requested, ##__VA_ARGS__)                           \
    {                                                                                              \
        struct region_call *call = open_call(code, requested);                                     \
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
        fatal_error("the program ends a parallel region that it has not started");
    innermost = ending->outer;
    REAL(ending->runtime, GOMP_parallel_end)();
    call_end(&ending->call);
    free(ending);
}
