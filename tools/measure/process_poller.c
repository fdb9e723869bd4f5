#include "measure/process_poller.h"

#include "base/cpu_budget.h"
#include "base/file.h"
#include "base/futex.h"
#include "base/number.h"

#include <math.h>
#include <string.h>

#define FIRST_POLL        (4 * MILLISECOND)
#define FIRST_OTHERS_POLL (50 * MILLISECOND)
#define OTHERS_PERIOD     (250 * MILLISECOND) /* at the least */

/* Shares of a CPU. */
#define OTHERS_SHARE 0.0005
#define LIMIT_SHARE  0.001 /* for the subject's scans, in the long run */
#define LIMIT_BURST  (30 * SECOND)

enum { LONE_POLLS = 6, LONE_SLOWING = 4 };

/* A short run needs denser samples to have enough of them. */
static double share_at(int64_t age_ns)
{
    return age_ns < 100 * MILLISECOND ? 0.02 : age_ns < SECOND ? 0.005 : LIMIT_SHARE;
}

struct process_poller process_poller_start(struct process_tree *tree)
{
    if (!tree)
        return (struct process_poller){.due_ns = NO_DEADLINE};
    process_tree_reset_activity(tree);
    int64_t now_ns = monotonic_ns();
    return (struct process_poller){
        .tree = tree,
        .start_ns = now_ns,
        .due_ns = now_ns + FIRST_POLL,
        .others_due_ns = now_ns + FIRST_OTHERS_POLL,
    };
}

/* From 0.5 to 1.5, so that the samples do not fall in step with periodic work. */
static double jitter(int64_t now_ns)
{
    return 0.5 + (double)(now_ns % 1009) / 1009;
}

static double cpu_ns_since(int64_t before_ns)
{
    return (double)(clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns);
}

/* /proc/loadavg has "RUNNING/ALL" threads, and the caller is one of the running. */
static bool only_subject_runs(struct tree_sample sample)
{
    char text[128];
    path_read_text("/proc/loadavg", text, sizeof text);
    char *slash = strchr(text, '/');
    const char *running = slash ? memrchr(text, ' ', (size_t)(slash - text)) : NULL;
    uint64_t count;
    return scan_u64(&running, &count) && count == sample.runnable_threads + 1;
}

static void poll_others(struct process_poller *poller, int64_t now_ns)
{
    int64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    other_processes_update(&poller->others, poller->tree);
    poller->others_due_ns =
        now_ns + (int64_t)fmax(OTHERS_PERIOD, cpu_ns_since(before_ns) / OTHERS_SHARE);
}

void process_poller_poll(struct process_poller *poller)
{
    int64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    struct tree_sample sample = process_tree_sample_states(poller->tree);
    double cost_ns = cpu_ns_since(before_ns) - (double)sample.walk_ns;

    /* One costly scan, as when many processes start, must not blind the rest of a short run. */
    int64_t now_ns = monotonic_ns();
    double pause_ns = fmin(cost_ns, poller->last_cost_ns) / share_at(now_ns - poller->start_ns);
    poller->last_cost_ns = cost_ns;

    /* The kernel's totals are exact for a lone thread that keeps running. */
    poller->lone_polls =
        sample.threads == 1 && sample.runnable_threads == 1 ? poller->lone_polls + 1 : 0;
    if (poller->lone_polls >= LONE_POLLS)
        pause_ns =
            fmin(LONE_SLOWING * pause_ns, fmax(pause_ns, (double)(now_ns - poller->start_ns) / 2));
    poller->due_ns = now_ns + (int64_t)(fmax(pause_ns, FIRST_POLL) * jitter(now_ns));
    cpu_budget_charge(&poller->limit_ns, now_ns, (int64_t)cost_ns, LIMIT_SHARE, LIMIT_BURST);
    poller->due_ns = poller->limit_ns > poller->due_ns ? poller->limit_ns : poller->due_ns;

    if (now_ns >= poller->others_due_ns && !only_subject_runs(sample))
        poll_others(poller, now_ns);
}

char *process_poller_describe_others(struct process_poller *poller)
{
    if (!poller->others.first_ns)
        return NULL;
    other_processes_update(&poller->others, poller->tree);
    return other_processes_describe(&poller->others);
}

void process_poller_free(struct process_poller *poller)
{
    other_processes_free(&poller->others);
}
