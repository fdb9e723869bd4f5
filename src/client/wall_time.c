#include "client/wall_time.h"

#include "base/clock.h"
#include "base/text.h"

/* Of the CPU time: the part whose threads were seen by a scan. */
#define FULL_COVERAGE  0.9
#define LEAST_COVERAGE 0.02

/* The relative error of taking unseen threads to have waited as the seen ones did. */
#define SCALING_ERROR 0.4

#define NEGLIGIBLE_SHARE    0.05 /* of the wall time */
#define LEAST_SAMPLED_SHARE 0.25 /* of the blocked time */

#define SERIAL_THREADS 1.1 /* the most that are runnable, on average, in a serial run */

static struct figure *add_time(struct figures *figures, const char *quantity, const char *source,
                               const char *note, double seconds)
{
    struct figure *figure = figures_add_own(figures, SCOPE(CMD, 0), quantity, source, seconds);
    if (figure)
        text_copy(figure->record.note, sizeof figure->record.note, note);
    return figure;
}

static double value_or_zero(const struct figures *figures, const char *name)
{
    return fmax(figures_value(figures, name), 0);
}

static double runnable_s(const struct figures *figures)
{
    return figures_value(figures, "cmd.cpu_s") + value_or_zero(figures, "cmd.run_queue_s") +
           value_or_zero(figures, "cmd.steal_estimate_s");
}

static double coverage(const struct tree_activity *activity, const struct figures *figures)
{
    return fmin(seconds_of((int64_t)activity->run_ns) / figures_value(figures, "cmd.cpu_s"), 1);
}

static double sampled_ns(const struct tree_activity *activity)
{
    return (double)(activity->runnable_ns + activity->io_ns + activity->asleep_ns);
}

static bool is_serial(const struct tree_activity *activity, const struct figures *figures)
{
    return activity->runnable_thread_ns <= SERIAL_THREADS * (double)activity->runnable_ns &&
           runnable_s(figures) <= SERIAL_THREADS * figures_value(figures, "cmd.wall_s");
}

struct wait_estimate {
    double seconds, variance;
};

/* The time for which the samples found threads runnable, less the time that they ran. */
static struct wait_estimate wait_by_samples(const struct tree_activity *activity,
                                            const struct figures *figures)
{
    double wall_s = figures_value(figures, "cmd.wall_s"), samples = (double)activity->samples;
    double threads = activity->runnable_thread_ns / sampled_ns(activity);
    double variance = activity->squared_thread_ns / sampled_ns(activity) - threads * threads;
    /* Samples that all agree may still have missed a sample's worth of time. */
    return (struct wait_estimate){fmax(threads * wall_s - runnable_s(figures), 0),
                                  wall_s * wall_s * (variance + 1 / samples) / samples};
}

/* The wait of threads that ended unseen is estimated in two ways, weighted by inverse variance. */
static void add_run_queue(const struct tree_activity *activity, struct figures *figures)
{
    double seen = coverage(activity, figures);
    double seen_s = seconds_of((int64_t)activity->run_queue_ns);
    double wait_s =
        seen >= (activity->samples ? LEAST_COVERAGE : FULL_COVERAGE) ? seen_s / seen : NAN;
    if (activity->samples > 0) {
        struct wait_estimate sampled = wait_by_samples(activity, figures);
        double error_s = SCALING_ERROR * (1 - seen) * fmax(wait_s, sampled.seconds);
        double weight = error_s * error_s / (error_s * error_s + sampled.variance);
        wait_s = isnan(wait_s) ? sampled.seconds : wait_s + weight * (sampled.seconds - wait_s);
        wait_s = fmax(wait_s, seen_s);
    }
    add_time(figures, "run_queue_s", "schedstat", seen < FULL_COVERAGE ? "sampled" : "", wait_s);
}

/* The kernel counts steal time by CPU, so the subject's is taken in proportion to its CPU time. */
static void add_steal(struct figures *figures)
{
    double cpu_s = figures_value(figures, "cmd.cpu_s");
    double steal_s = figures_value(figures, "system.steal_s");
    double share = cpu_s / fmax(figures_value(figures, "system.busy_s"), cpu_s);
    struct figure *figure = add_time(figures, "steal_estimate_s", "cpu-share",
                                     "its share of the CPUs' busy time", steal_s * share);
    if (figure) {
        figure->record.quality = PRONY_ESTIMATED;
        figure->low = 0;
        figure->high = steal_s;
    }
}

/* What a serial run leaves of its wall time is exact, and the samples need only divide that. */
static void add_blocked(const struct tree_activity *activity, struct figures *figures)
{
    if (activity->samples == 0)
        return;
    double wall_s = figures_value(figures, "cmd.wall_s");
    double blocked_ns = (double)(activity->io_ns + activity->asleep_ns);
    double least_s = fmax(wall_s - runnable_s(figures), 0);
    bool is_exact = is_serial(activity, figures) && coverage(activity, figures) >= FULL_COVERAGE;
    double sampled_s = wall_s * blocked_ns / sampled_ns(activity);
    double blocked_s = is_serial(activity, figures) ? least_s : fmax(least_s, sampled_s);
    add_time(figures, "blocked_s", is_exact ? "schedstat" : "proc-pid", is_exact ? "" : "sampled",
             blocked_s);

    /* A wait that the samples mostly missed is put down to neither cause, unless it was negligible.
     */
    if (blocked_s > NEGLIGIBLE_SHARE * wall_s && sampled_s < LEAST_SAMPLED_SHARE * blocked_s)
        return;
    double io_s = blocked_ns > 0 ? blocked_s * (double)activity->io_ns / blocked_ns : 0;
    add_time(figures, "io_wait_s", "proc-pid", "sampled", io_s);
    add_time(figures, "sleep_s", "proc-pid", "sampled", blocked_s - io_s);
}

void wall_time_add_figures(struct process_tree *tree, struct figures *figures)
{
    if (!tree || !figures_find(figures, "cmd.cpu_s"))
        return;
    struct tree_activity activity = process_tree_activity(tree);
    add_steal(figures);
    add_run_queue(&activity, figures);
    add_blocked(&activity, figures);
}

struct wall_time_shares wall_time_shares(const struct figures *figures)
{
    double wall_s = figures_value(figures, "cmd.wall_s"), threads_s = runnable_s(figures);
    double active_s = fmin(wall_s - value_or_zero(figures, "cmd.blocked_s"), threads_s);
    double scale = threads_s > 0 ? active_s / threads_s / wall_s : 0;
    struct wall_time_shares shares = {
        .on_cpu = scale * figures_value(figures, "cmd.cpu_s"),
        .run_queue = scale * value_or_zero(figures, "cmd.run_queue_s"),
        .stolen = scale * value_or_zero(figures, "cmd.steal_estimate_s"),
        .io_wait = value_or_zero(figures, "cmd.io_wait_s") / wall_s,
        .asleep = value_or_zero(figures, "cmd.sleep_s") / wall_s,
    };
    shares.unknown = fmax(1 - active_s / wall_s - shares.io_wait - shares.asleep, 0);
    return shares;
}
