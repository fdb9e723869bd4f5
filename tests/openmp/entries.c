/* Starts teams in every way that there is, each on a thread of its own, until all have been cut. */
#include "timed_regions.h"

#include <pthread.h>
#include <stdbool.h>

#define PRAGMA(text) _Pragma(#text)
#define LOOP(name, ...)                                                                            \
    static void name(struct work *work)                                                            \
    {                                                                                              \
        PRAGMA(omp parallel for __VA_ARGS__)                                                       \
        for (long i = 0; i < ITEMS; i++)                                                           \
            contended_work(work, i);                                                               \
    }

LOOP(plain, schedule(static))
LOOP(dynamic, schedule(monotonic : dynamic, 3))
LOOP(guided, schedule(monotonic : guided, 3))
LOOP(at_run_time, schedule(monotonic : runtime))
LOOP(any_dynamic, schedule(nonmonotonic : dynamic, 3))
LOOP(any_guided, schedule(nonmonotonic : guided, 3))
LOOP(any_at_run_time, schedule(nonmonotonic : runtime))
LOOP(maybe_at_run_time, schedule(runtime))

static void half(struct work *work, long first)
{
    for (long i = first; i < ITEMS; i += 2)
        contended_work(work, i);
}

static void sections(struct work *work)
{
#pragma omp parallel sections
    {
        half(work, 0);
#pragma omp section
        half(work, 1);
    }
}

static void task_reduction(struct work *work)
{
    long sum = 0;
#pragma omp parallel reduction(task, + : sum)
#pragma omp single
    {
        contended_work(work, 0);
        for (long i = 0; i < ITEMS; i++) {
#pragma omp task in_reduction(+ : sum)
            sum += i;
        }
    }
    work->sum = sum;
}

/* clang passes each variable as an argument of its own. */
#define EIGHT(X, p)      X(p##0) X(p##1) X(p##2) X(p##3) X(p##4) X(p##5) X(p##6) X(p##7)
#define THIRTY_TWO(X, p) EIGHT(X, p##0) EIGHT(X, p##1) EIGHT(X, p##2) EIGHT(X, p##3)
#define SOME(X)          THIRTY_TWO(X, 0)
#define MANY(X)          THIRTY_TWO(X, 0) THIRTY_TWO(X, 1) THIRTY_TWO(X, 2) THIRTY_TWO(X, 3)
#define DECLARE(n)       volatile long v##n = n;
#define CHECK(n)         work->sum += v##n != (n);
#define SHARING(name, LIST)                                                                        \
    static void name(struct work *work)                                                            \
    {                                                                                              \
        LIST(DECLARE)                                                                              \
        PRAGMA(omp parallel for)                                                                   \
        for (long i = 0; i < ITEMS; i++) {                                                         \
            contended_work(work, i);                                                               \
            LIST(CHECK)                                                                            \
        }                                                                                          \
    }

SHARING(some_shared, SOME)
SHARING(many_shared, MANY)

/* What only older compilers call, written out as they would. libomp has these too. */
typedef void body(void *data);
void GOMP_parallel_loop_static(body *, void *, unsigned, long, long, long, long, unsigned);
void GOMP_parallel_start(body *, void *, unsigned);
void GOMP_parallel_sections_start(body *, void *, unsigned, unsigned);
void GOMP_parallel_loop_static_start(body *, void *, unsigned, long, long, long, long);
void GOMP_parallel_loop_dynamic_start(body *, void *, unsigned, long, long, long, long);
void GOMP_parallel_loop_guided_start(body *, void *, unsigned, long, long, long, long);
void GOMP_parallel_loop_runtime_start(body *, void *, unsigned, long, long, long);
void GOMP_parallel_end(void);
bool GOMP_loop_static_next(long *, long *), GOMP_loop_dynamic_next(long *, long *);
bool GOMP_loop_guided_next(long *, long *), GOMP_loop_runtime_next(long *, long *);
void GOMP_loop_end_nowait(void), GOMP_sections_end_nowait(void);
unsigned GOMP_sections_next(void);

#define LOOP_BODY(name, schedule)                                                                  \
    static void name##_body(void *work)                                                            \
    {                                                                                              \
        for (long i, end; GOMP_loop_##schedule##_next(&i, &end);)                                  \
            while (i < end)                                                                        \
                contended_work(work, i++);                                                         \
        GOMP_loop_end_nowait();                                                                    \
    }
#define SPLIT(name, start, ...)                                                                    \
    static void name(struct work *work)                                                            \
    {                                                                                              \
        start(name##_body, work, __VA_ARGS__);                                                     \
        name##_body(work);                                                                         \
        GOMP_parallel_end();                                                                       \
    }
#define SPLIT_LOOP(schedule, ...)                                                                  \
    LOOP_BODY(old_##schedule, schedule)                                                            \
    SPLIT(old_##schedule, GOMP_parallel_loop_##schedule##_start, 0, 0, ITEMS, __VA_ARGS__)

static void old_plain_body(void *work)
{
    for (long i = omp_get_thread_num(); i < ITEMS; i += omp_get_num_threads())
        contended_work(work, i);
}

static void old_sections_body(void *work)
{
    for (unsigned section; (section = GOMP_sections_next());)
        half(work, section - 1);
    GOMP_sections_end_nowait();
}

SPLIT(old_plain, GOMP_parallel_start, 0)
SPLIT(old_sections, GOMP_parallel_sections_start, 0, 2)
SPLIT_LOOP(static, 1, 3)
SPLIT_LOOP(dynamic, 1, 3)
SPLIT_LOOP(guided, 1, 3)
SPLIT_LOOP(runtime, 1)
LOOP_BODY(chunked, static)

static void chunked(struct work *work)
{
    GOMP_parallel_loop_static(chunked_body, work, 0, 0, ITEMS, 1, 3, 0);
}

static void *host(void *run)
{
    until_cut_to(omp_get_max_threads() - 1, run);
    return NULL;
}

int main(void)
{
    static region *const regions[] = {
        plain,           dynamic,           guided,       at_run_time, any_dynamic, any_guided,
        any_at_run_time, maybe_at_run_time, sections,     some_shared, many_shared, task_reduction,
        chunked,         old_plain,         old_sections, old_static,  old_dynamic, old_guided,
        old_runtime,
    };
    enum { COUNT = sizeof regions / sizeof *regions };
    pthread_t threads[COUNT];
    for (int i = 0; i < COUNT; i++)
        pthread_create(&threads[i], NULL, host, regions[i]);
    for (int i = 0; i < COUNT; i++)
        pthread_join(threads[i], NULL);
    printf("%d\n", COUNT);
    return 0;
}
