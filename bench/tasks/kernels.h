/* Kernels are written once, over the few calls that each runtime supplies in its on_*.c. Only fib,
 * which measures nothing but those calls, is written in each runtime's own idiom. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A runtime ----------------------------------------------------------------------------------- */

/* `context` is the runtime's own, to be passed on to it. */
typedef void job(void *context, size_t index, void *data);
typedef void range_job(size_t begin, size_t end, void *data);

/* Calls `program`. OMP_NUM_THREADS sets the number of workers, for every runtime. */
void runtime_main(void (*program)(void *context));

/* Calls `root` where it may fork. */
void runtime_tasks(void *context, job *root, void *data);

/* A task for each index, of at most MAX_FORKS; returns when all are done. */
enum { MAX_FORKS = 1024 };
void runtime_fork(void *context, size_t count, job *each, void *data);

long runtime_fib(void *context, int n);

/* Each is a parallel loop of its own in the program's text, as it would be in a real one. */
#define LOOPS(X) X(fill) X(triad) X(locked) X(compute) X(stress) X(force) X(advance)
#define DECLARE_LOOP(name)                                                                         \
    range_job name##_range;                                                                        \
    void name##_loop(void *context, size_t count, void *data);
LOOPS(DECLARE_LOOP)

/* A kernel ------------------------------------------------------------------------------------ */

struct kernel {
    const char *name;
    void (*prepare)(void *context); /* once; may be NULL */
    void (*reset)(void);            /* before each round, untimed; may be NULL */
    void (*round)(void *context);
    bool (*is_right)(void);
};

extern const struct kernel fib_kernel, nqueens_kernel, sort_kernel, sparse_lu_kernel, fill_kernel,
    triad_kernel, locked_kernel, compute_kernel, stencil_kernel;

/* Zeroed and aligned to a page. Ends the program without memory. */
void *allocate(size_t count, size_t size);

static inline uint64_t scramble(uint64_t value)
{
    value = (value ^ value >> 31) * UINT64_C(0x9e3779b97f4a7c15) + 1;
    return value ^ value >> 29;
}
