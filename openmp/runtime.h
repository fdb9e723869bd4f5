/* Finds the OpenMP runtime that a caller would have used without this library. A process may have
 * several, each private to the library that loaded it. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define INTERPOSED __attribute__((visibility("default")))

/* The runtime's own version of a function that we interpose. */
#define REAL(runtime, name) ((__typeof__(name) *)(runtime)->name)

#define INTERPOSED_FUNCTIONS(X)                                                                    \
    X(GOMP_parallel)                                                                               \
    X(GOMP_parallel_reductions)                                                                    \
    X(GOMP_parallel_sections)                                                                      \
    X(GOMP_parallel_loop_static)                                                                   \
    X(GOMP_parallel_loop_dynamic)                                                                  \
    X(GOMP_parallel_loop_guided)                                                                   \
    X(GOMP_parallel_loop_runtime)                                                                  \
    X(GOMP_parallel_loop_nonmonotonic_dynamic)                                                     \
    X(GOMP_parallel_loop_nonmonotonic_guided)                                                      \
    X(GOMP_parallel_loop_nonmonotonic_runtime)                                                     \
    X(GOMP_parallel_loop_maybe_nonmonotonic_runtime)                                               \
    X(GOMP_parallel_start)                                                                         \
    X(GOMP_parallel_sections_start)                                                                \
    X(GOMP_parallel_loop_static_start)                                                             \
    X(GOMP_parallel_loop_dynamic_start)                                                            \
    X(GOMP_parallel_loop_guided_start)                                                             \
    X(GOMP_parallel_loop_runtime_start)                                                            \
    X(GOMP_parallel_end)                                                                           \
    X(__kmpc_fork_call)                                                                            \
    X(__kmpc_push_num_threads)                                                                     \
    X(__kmpc_push_num_threads_strict)                                                              \
    X(__kmpc_push_num_threads_list)                                                                \
    X(__kmpc_push_num_threads_list_strict)                                                         \
    X(GOMP_task)                                                                                   \
    X(GOMP_taskwait)                                                                               \
    X(GOMP_taskwait_depend)                                                                        \
    X(GOMP_taskgroup_start)                                                                        \
    X(GOMP_taskgroup_end)                                                                          \
    X(GOMP_taskloop)                                                                               \
    X(GOMP_taskloop_ull)                                                                           \
    X(omp_in_final)                                                                                \
    X(omp_in_final_)                                                                               \
    X(GOMP_barrier)                                                                                \
    X(GOMP_single_copy_start)                                                                      \
    X(GOMP_single_copy_end)                                                                        \
    X(GOMP_loop_end)                                                                               \
    X(GOMP_sections_end)                                                                           \
    X(GOMP_loop_dynamic_next)                                                                      \
    X(GOMP_loop_nonmonotonic_dynamic_next)                                                         \
    X(GOMP_loop_runtime_next)                                                                      \
    X(GOMP_loop_nonmonotonic_runtime_next)                                                         \
    X(GOMP_loop_maybe_nonmonotonic_runtime_next)                                                   \
    X(GOMP_loop_ull_dynamic_next)                                                                  \
    X(GOMP_loop_ull_nonmonotonic_dynamic_next)                                                     \
    X(GOMP_loop_ull_runtime_next)                                                                  \
    X(GOMP_loop_ull_nonmonotonic_runtime_next)                                                     \
    X(GOMP_loop_ull_maybe_nonmonotonic_runtime_next)                                               \
    X(__kmpc_barrier)                                                                              \
    X(__kmpc_omp_task)                                                                             \
    X(__kmpc_dispatch_next_4)                                                                      \
    X(__kmpc_dispatch_next_4u)                                                                     \
    X(__kmpc_dispatch_next_8)                                                                      \
    X(__kmpc_dispatch_next_8u)                                                                     \
    X(omp_set_dynamic)                                                                             \
    X(omp_set_dynamic_)                                                                            \
    X(omp_set_dynamic_8_)

/* The entry points that the caller uses: gcc's, clang's or the standard ones. libomp has all
 * three. */
enum openmp_abi { ABI_GOMP, ABI_KMP, ABI_STANDARD };

struct omp_runtime {
    enum openmp_abi abi;
    bool is_global; /* every object of the process binds to it */
#define DECLARE(name) void (*(name))(void);
    INTERPOSED_FUNCTIONS(DECLARE)
#undef DECLARE

    /* Each is NULL where the runtime lacks it. */
    int (*omp_get_active_level)(void);
    int (*omp_get_max_active_levels)(void);
    int (*omp_get_max_threads)(void);
    int (*omp_get_thread_limit)(void);
    int (*omp_get_dynamic)(void);
    int (*omp_get_num_procs)(void);
    int (*omp_get_num_threads)(void);
    int (*omp_get_thread_num)(void);
    void (*omp_get_schedule)(int *kind, int *chunk);
    void (*omp_set_schedule)(int kind, int chunk);
    void (*omp_set_num_threads)(int threads);
    void (*omp_set_max_active_levels)(int levels);
    bool (*GOMP_single_start)(void);
    int (*kmp_get_blocktime)(void);
    void (*kmp_set_blocktime)(int milliseconds);
    int (*__kmpc_global_thread_num)(const void *location);
};

/* Returns NULL if there is no runtime. The runtime is never unloaded afterwards. */
const struct omp_runtime *runtime_for(const void *code, enum openmp_abi abi);

/* Starts a team of this library's own, which is not governed. */
void start_gomp_team(const struct omp_runtime *runtime, void (*body)(void *), void *data,
                     unsigned threads);

/* Whether OMP_DYNAMIC or omp_set_dynamic() has replaced the default, which is fixed teams. */
bool dynamic_was_set(void);

/* As malloc(), but running out of memory is fatal, as it is in the runtimes. */
void *allocate(size_t size);

/* For a call that cannot be forwarded. Exits with 127, as the dynamic linker would. */
_Noreturn void fatal_error(const char *why);
