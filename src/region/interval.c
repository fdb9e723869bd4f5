#include "region/interval.h"

#include "machine/sampling_threads.h"
#include "region/accounting.h"
#include "region/overhead.h"
#include "region/spans.h"

#include <errno.h>
#include <unistd.h>

#define MIN_EDGE_INTERVAL MILLISECOND

/* Clocks are read one after another, so the threads can seem to have used more than the process.
 * That is set against the following intervals, up to this much. */
#define MAX_CPU_DEBT (10 * MILLISECOND)

struct cpu_clock {
    clockid_t id; /* 0 for none */
    int64_t taken_ns;
};

static struct interval_state {
    int64_t end_ns; /* of the last interval */
    int64_t edge_allowed_ns;
    bool is_measuring;

    struct cpu_clock process, main_thread, samplers[MAX_SAMPLING_THREADS];
    int64_t unmarked_ns; /* 0, or the debt as a negative number */
} state;

static _Atomic int64_t edge_due_ns;

void interval_reset(void)
{
    state =
        (struct interval_state){.process = {CLOCK_PROCESS_CPUTIME_ID}, .end_ns = monotonic_ns()};
    if (gettid() == getpid())
        pthread_getcpuclockid(pthread_self(), &state.main_thread.id);
    edge_due_ns = 0;
    child_cpu_reset();
    sampling_threads_forget();
}

static int64_t take_cpu(struct cpu_clock *clock)
{
    return clock->id ? advance_mark(&clock->taken_ns, clock_ns(clock->id)) : 0;
}

/* Prony's own CPU time belongs to no region. */
static int64_t take_sampling_cpu(void)
{
    int64_t ns = 0;
    for (size_t i = 0; i < MAX_SAMPLING_THREADS; i++) {
        clockid_t id = sampling_thread_clock(i);
        if (id != state.samplers[i].id)
            state.samplers[i] = (struct cpu_clock){id};
        ns += take_cpu(&state.samplers[i]);
    }
    return ns;
}

static int64_t take_time(struct stopwatch *stopwatch, int64_t now_ns)
{
    return advance_mark(&stopwatch->taken_ns, stopwatch_ns(stopwatch, now_ns));
}

/* CPU time that no thread's stopwatch has: that of child processes, and of threads that are in no
 * region. It goes to the main thread's open regions, or else to those of the other threads. */
struct unmarked_cpu {
    int64_t ns;
    int64_t main_covered_ns, other_covered_ns; /* the threads' time in regions */
};

/* Reads every clock. Returns the CPU time of the process and its descendants. */
static int64_t read_clocks(int64_t end_ns, enum child_search search, struct unmarked_cpu *unmarked)
{
    int64_t total_ns = child_cpu_take(search, end_ns), others_ns = 0, others_in_regions_ns = 0;
    for (struct thread_state *thread = accounting.threads; thread; thread = thread->next) {
        if (!thread->detached)
            thread->cpu_ns = clock_ns(thread->cpu_clock);
        thread->covered_ns = take_time(&thread->root.wall, end_ns);
        if (thread->is_main) {
            unmarked->main_covered_ns += thread->covered_ns;
            continue;
        }
        unmarked->other_covered_ns += thread->covered_ns;
        others_ns += advance_mark(&thread->taken_cpu_ns, thread->cpu_ns);
        others_in_regions_ns += take_time(&thread->root.cpu, thread->cpu_ns);
    }
    total_ns -= take_sampling_cpu();
    int64_t marked_ns = take_cpu(&state.main_thread) +
                        (unmarked->main_covered_ns ? others_in_regions_ns : others_ns);
    total_ns += take_cpu(&state.process);

    state.unmarked_ns = MAX(state.unmarked_ns + total_ns - marked_ns, -MAX_CPU_DEBT);
    unmarked->ns = MAX(state.unmarked_ns, 0);
    state.unmarked_ns -= unmarked->ns;
    return marked_ns + unmarked->ns;
}

/* The unmarked CPU time that a thread's regions get for each nanosecond that they were open. */
static double unmarked_rate(const struct thread_state *thread, const struct unmarked_cpu *unmarked,
                            int64_t length_ns)
{
    if (!unmarked->main_covered_ns)
        return (double)unmarked->ns / (double)MAX(length_ns, unmarked->other_covered_ns);
    return thread->is_main ? (double)unmarked->ns / (double)length_ns : 0;
}

static void collect_thread(struct thread_state *thread, int64_t end_ns, double extra_cpu_rate)
{
    for (struct thread_region *node = thread->root.next_in_thread; node;
         node = node->next_in_thread) {
        int64_t wall_ns = take_time(&node->wall, end_ns);
        if (wall_ns == 0)
            continue;
        int64_t cpu_ns =
            take_time(&node->cpu, thread->cpu_ns) + (int64_t)(extra_cpu_rate * (double)wall_ns);
        struct region_interval *interval = &node->region->interval;
        interval->usage.wall_ns = MAX(interval->usage.wall_ns, wall_ns);
        interval->usage.cpu_ns += cpu_ns;
        interval->is_open |= stopwatch_is_running(&node->wall);
        if (node->parent == &thread->root)
            node->region->parent->interval.team_cpu_ns += cpu_ns;
    }
}

/* From the innermost regions outwards. */
static void add_to_parent(struct region_stats *region)
{
    struct region_interval *own = &region->interval, *parent = &region->parent->interval;
    own->usage.cpu_ns += own->team_cpu_ns;
    own->extent_ns = MAX(own->extent_ns, own->usage.wall_ns);
    parent->team_cpu_ns += own->team_cpu_ns;
    parent->extent_ns = MAX(parent->extent_ns, own->extent_ns);
    parent->nested_ns += own->extent_ns;
}

/* From the outermost inwards. Regions that were open at once divide their parent's share. */
static void take_share_of_parent(struct region_stats *region)
{
    const struct region_interval *parent = &region->parent->interval;
    struct region_interval *own = &region->interval;
    own->usage.share_ns = (int64_t)((double)parent->usage.share_ns * (double)own->extent_ns /
                                    (double)MAX(parent->extent_ns, parent->nested_ns));
}

/* Stopwatches keep no history, but an edge ends the interval unless one has just ended. */
static void add_to_totals(struct region_stats *region, int64_t start_ns, int64_t end_ns)
{
    const struct region_interval *interval = &region->interval;
    int64_t wall_ns = interval->usage.wall_ns;
    int64_t from_ns = interval->is_open && !region->was_open ? end_ns - wall_ns : start_ns;
    region->last_ns = interval->is_open ? end_ns : MIN(from_ns + wall_ns, end_ns);
    region->first_ns = region->first_ns ? region->first_ns : from_ns;
    usage_add(&region->usage, interval->usage);
    spans_add(region, from_ns);
}

void interval_close(int64_t end_ns, enum child_search search)
{
    int64_t start_ns = state.end_ns, length_ns = advance_mark(&state.end_ns, end_ns);
    if (length_ns == 0)
        return;
    struct unmarked_cpu unmarked = {0};
    struct region_usage usage = {length_ns, length_ns, read_clocks(end_ns, search, &unmarked)};
    if (state.is_measuring)
        usage_add(&accounting.whole_run.usage, usage);

    accounting.whole_run.interval = (struct region_interval){usage, .extent_ns = length_ns};
    for (size_t i = 0; i < accounting.region_count; i++)
        accounting.regions[i]->interval = (struct region_interval){0};
    for (struct thread_state *thread = accounting.threads; thread; thread = thread->next)
        if (thread->covered_ns > 0)
            collect_thread(thread, end_ns, unmarked_rate(thread, &unmarked, length_ns));
    for (size_t i = accounting.region_count; i-- > 0;)
        add_to_parent(accounting.regions[i]);
    for (size_t i = 0; i < accounting.region_count; i++) {
        struct region_stats *region = accounting.regions[i];
        if (region->interval.extent_ns > 0)
            take_share_of_parent(region);
        if (region->interval.usage.wall_ns > 0)
            add_to_totals(region, start_ns, end_ns);
        region->was_open = region->interval.is_open;
    }
}

int64_t interval_last_end_ns(void)
{
    return state.end_ns;
}

void interval_set_measuring(bool is_measuring, int64_t now_ns)
{
    interval_close(now_ns, SEARCH_ALWAYS);
    state.is_measuring = is_measuring;
}

/* Reading /proc is a cancellation point, and may set the program's errno. */
bool interval_close_at_edge(int64_t now_ns)
{
    if (now_ns < atomic_load_explicit(&edge_due_ns, memory_order_relaxed) ||
        pthread_mutex_trylock(&accounting.lock) != 0)
        return false;
    int cancel_state, saved_errno = errno;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    int64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    interval_close(now_ns, SEARCH_IF_AFFORDABLE);
    state.edge_allowed_ns = overhead_next_ns(state.edge_allowed_ns, now_ns,
                                             clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);
    edge_due_ns = MAX(state.edge_allowed_ns, now_ns + MIN_EDGE_INTERVAL);
    pthread_mutex_unlock(&accounting.lock);
    pthread_setcancelstate(cancel_state, NULL);
    errno = saved_errno;
    return true;
}
