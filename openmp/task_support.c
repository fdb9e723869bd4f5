#include "task_support.h"

#include "base/array.h"
#include "base/text.h"
#include "loaded_object.h"
#include "tasks/work_stealing.h"

#include <errno.h>

/* The first prefix that matches decides. */
static const struct {
    const char *prefix;
    enum task_scheduler scheduler;
    bool sets_icv;
} imports[] = {
    {"GOMP_task_reduction", FALLBACK_REDUCTION},
    {"GOMP_taskgroup_reduction", FALLBACK_REDUCTION},
    {"GOMP_workshare_task_reduction", FALLBACK_REDUCTION},
    {"GOMP_parallel_reductions", FALLBACK_REDUCTION},
    {"GOMP_taskwait_depend_nowait", FALLBACK_NEWER_FEATURE},
    {"omp_in_explicit_task", FALLBACK_NEWER_FEATURE},
    {"GOMP_taskyield", FALLBACK_TASKYIELD}, /* tasks that poll may rely on libgomp's order */
    {"GOMP_task", TASKS_ON_QUEUES},
    {"GOMP_cancel", FALLBACK_CANCELLATION},
    {"GOMP_target", FALLBACK_TARGET},
    {"omp_set_default_device", FALLBACK_TARGET},
    {"omp_set_num_threads", .sets_icv = true},
    {"omp_set_dynamic", .sets_icv = true},
    {"omp_set_schedule", .sets_icv = true},
    {"dlsym", .sets_icv = true}, /* these can reach a setter that is not imported */
    {"dlvsym", .sets_icv = true},
    {"omp_set_max_active_levels", FALLBACK_NESTING},
    {"omp_set_nested", FALLBACK_NESTING},
    {"dlopen", FALLBACK_LATE_LOADING}, /* a library loaded within a region may use any of these */
    {"omp_fulfill_event", FALLBACK_DETACH},
    {"omp_set_nest_lock", FALLBACK_NEST_LOCK}, /* the runtime's record of a task owns the lock */
    {"omp_test_nest_lock", FALLBACK_NEST_LOCK},
};

static _Thread_local struct import_scan {
    uint64_t loads;
    uintptr_t own_base,
        runtime_base; /* both import dlsym() and dlopen(), for purposes of their own */
    enum task_scheduler highest;
    bool sets_icv;
} last_scan;

static void note_import(uintptr_t base, const char *name, void *context)
{
    struct import_scan *scan = context;
    if (base == scan->own_base || base == scan->runtime_base)
        return;
    for (size_t i = 0; (*name == 'G' || *name == 'o' || *name == 'd') && i < LENGTH(imports); i++) {
        if (starts_with(name, imports[i].prefix)) {
            if (imports[i].scheduler > scan->highest)
                scan->highest = imports[i].scheduler;
            scan->sets_icv |= imports[i].sets_icv;
            return;
        }
    }
}

static enum task_scheduler scheduler_for_imports(const struct omp_runtime *runtime)
{
    uint64_t loads = objects_ever_loaded();
    if (loads != last_scan.loads) {
        last_scan.own_base = object_at(imports).base;
        last_scan.runtime_base = object_at(runtime->omp_get_thread_num).base;
        for_each_import(note_import, &last_scan);
    }
    last_scan.loads = loads;
    return last_scan.highest;
}

bool may_change_task_icvs(void)
{
    return last_scan.sets_icv;
}

static bool has_membarrier(void)
{
    static _Thread_local bool is_enabled;
    int error = errno;
    is_enabled = is_enabled || enable_forced_sharing();
    errno = error;
    return is_enabled;
}

/* The queues add a barrier of their own, so a region that has made no tasks does without them. */
enum task_scheduler choose_task_scheduler(const struct parallel_region *region,
                                          const struct omp_runtime *runtime)
{
    if (runtime->kmp_set_blocktime)
        return FALLBACK_LIBOMP;
    if (region->table->keeps_runtime_tasks)
        return FALLBACK_REQUESTED;
    if (region->mean_call_ns > 0 && region->row->tasks == TASKS_NONE)
        return FALLBACK_UNEXPECTED;
    enum task_scheduler scheduler = scheduler_for_imports(runtime);
    if (scheduler != TASKS_ON_QUEUES)
        return scheduler == TASKS_NONE ? FALLBACK_UNEXPECTED : scheduler;
    /* The size of a team nested in a task depends on settings that the runtime keeps per task. */
    if (runtime->omp_get_max_active_levels() > 1)
        return FALLBACK_NESTING;
    return has_membarrier() ? TASKS_ON_QUEUES : FALLBACK_MEMBARRIER;
}
