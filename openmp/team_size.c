#include "team_size.h"

#include "base/clock.h"

enum { DEFAULT_BLOCKTIME_MS = 200, SHORT_BLOCKTIME_MS = 2 };

/* The runtime keeps a separate thread pool for each thread that starts regions. */
static _Thread_local struct {
    struct parallel_region *shrunk_by; /* the last call's region, if its team was reduced */
    unsigned team;                     /* of that call */
    bool serialized;
} this_thread;

unsigned default_team_size(const struct omp_runtime *runtime)
{
    int wanted = runtime->omp_get_max_threads(), limit = runtime->omp_get_thread_limit();
    return (unsigned)(limit > 0 && limit < wanted ? limit : wanted);
}

/* A program that enables dynamic teams cannot rely on its thread-locals. Otherwise, since all
 * regions of a process share their threads, thread-locals in one object affect them all. */
bool team_may_shrink(const struct parallel_region *region, const struct omp_runtime *runtime)
{
    static atomic_bool keeps_thread_locals;
    const struct shared_table *table = region->table;
    if (region->row->location.has_thread_locals && !table->may_lose_thread_locals &&
        !keeps_thread_locals)
        keeps_thread_locals = true;
    return (runtime->omp_get_dynamic && runtime->omp_get_dynamic()) ||
           (table->dynamic_teams && !keeps_thread_locals && !dynamic_was_set());
}

static void do_nothing(void *data)
{
    (void)data;
}

/* libgomp terminates the threads that a team leaves out, so the next larger team must create them.
 * An empty region does that separately, so that the cost is charged to the region that caused
 * it. */
static void respawn_threads(struct call_interval *interval, const struct omp_runtime *runtime)
{
    start_gomp_team(runtime, do_nothing, NULL, interval->limit);
    int64_t now_ns = monotonic_ns(), ns = now_ns - interval->start_ns;
    interval->start_ns = now_ns;
    add_to_counter(this_thread.shrunk_by->row, COUNTER_ADDED_NS, ns);
    if (this_thread.shrunk_by != interval->region)
        this_thread.shrunk_by->restoring_ns += ns;
}

/* By default libomp's idle threads spin for longer than the time between checks, and never
 * sleep. */
static void let_spare_threads_sleep(const struct omp_runtime *runtime)
{
    if (runtime->kmp_get_blocktime && runtime->kmp_get_blocktime() == DEFAULT_BLOCKTIME_MS)
        runtime->kmp_set_blocktime(SHORT_BLOCKTIME_MS);
}

unsigned team_size_begin_call(struct call_interval *interval, const struct omp_runtime *runtime)
{
    unsigned team = interval->limit;
    if (this_thread.shrunk_by && team > this_thread.team && runtime->abi == ABI_GOMP)
        respawn_threads(interval, runtime);
    if (interval->region->row->limit < interval->max_limit)
        let_spare_threads_sleep(runtime);
    this_thread.shrunk_by = team < interval->max_limit ? interval->region : NULL;
    this_thread.team = team;
    this_thread.serialized = team == 1;
    return this_thread.shrunk_by ? team : 0;
}

void team_size_end_call(void)
{
    this_thread.serialized = false;
}

bool team_is_serialized(void)
{
    return this_thread.serialized;
}
