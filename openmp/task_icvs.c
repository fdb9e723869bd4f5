#include "task_icvs.h"

struct task_icvs icvs_read(const struct omp_runtime *runtime)
{
    struct task_icvs icvs = {runtime->omp_get_max_threads(), runtime->omp_get_dynamic(),
                             runtime->omp_get_max_active_levels()};
    runtime->omp_get_schedule(&icvs.schedule, &icvs.chunk);
    return icvs;
}

static void change(const struct omp_runtime *runtime, struct task_icvs from, struct task_icvs to)
{
    if (to.num_threads != from.num_threads)
        runtime->omp_set_num_threads(to.num_threads);
    if (to.is_dynamic != from.is_dynamic)
        ((void (*)(int))runtime->omp_set_dynamic)(to.is_dynamic);
    if (to.max_active_levels != from.max_active_levels)
        runtime->omp_set_max_active_levels(to.max_active_levels);
    if (to.schedule != from.schedule || to.chunk != from.chunk)
        runtime->omp_set_schedule(to.schedule, to.chunk);
}

void icvs_call_with(const struct omp_runtime *runtime, const struct task_icvs *icvs,
                    void (*body)(void *), void *data)
{
    struct task_icvs outer = icvs_read(runtime);
    if (icvs)
        change(runtime, outer, *icvs);
    body(data);
    change(runtime, icvs_read(runtime), outer);
}
