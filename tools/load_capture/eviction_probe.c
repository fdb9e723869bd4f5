#include "load_capture/eviction_probe.h"

#include "base/cpu_budget.h"
#include "base/error.h"
#include "base/file.h"
#include "base/futex.h"
#include "base/thread.h"
#include "machine/cpu_list.h"
#include "machine/models.h"
#include "machine/running_threads.h"

#include <math.h>
#include <sched.h>
#include <sys/prctl.h>

#define MIN_DELAY      (8 * MICROSECOND)
#define BUDGET_BURST   (500 * MILLISECOND)
#define GOLDEN_SECTION 0.6180339887498949

enum { LINES = 48, MIN_TRIALS = 4, TRIALS_PER_THREAD = 8, THREADS_PER_SEARCH = 8 };

/* Waking a thread can take longer than the delays of the first bins. */
enum { FIRST_REQUIRED_BIN = 2 };

/* A level's survival time is taken from the part of its curve between these shares of evicted
 * lines. An L3 keeps half of them for far longer than the rest. */
static const struct ramp {
    double from, to;
} l2_ramp = {0.25, 0.8}, l3_ramp = {0.05, 0.45};

int eviction_curve_check(const struct eviction_curve *curve)
{
    bool is_complete = true;
    for (size_t i = FIRST_REQUIRED_BIN; i < DELAY_BINS; i++)
        is_complete &= curve->bins[i].trials >= MIN_TRIALS;
    if (is_complete)
        return 0;
    if (curve->attempts < 2 * MIN_TRIALS * DELAY_BINS)
        return fail(-ENODATA, "the probe found the workload running for too short a time");
    return fail(-EBUSY,
                curve->rejected > curve->attempts / 2
                    ? "another guest kept using the core, and so its caches"
                    : "the probe could not wake up on time; as root it gets real-time priority");
}

double eviction_curve_hit_ns(const struct eviction_curve *curve, size_t first, size_t last)
{
    double ns = 0, hits = 0;
    for (const struct eviction_bin *bin = curve->bins + first; bin <= curve->bins + last; bin++) {
        ns += bin->hit_ns;
        hits += bin->trials - bin->missed;
    }
    return ns / hits;
}

static double position_on(struct ramp ramp, double value)
{
    return fmax(0, fmin((value - ramp.from) / (ramp.to - ramp.from), 1));
}

/* The area above the curve, over the logarithm of the delay, is the logarithm of the survival time.
 * Beyond the longest delay, evictions are taken to grow in proportion to it. */
static double eviction_rate(const double *log_delays, const double *evicted, size_t count,
                            struct ramp ramp)
{
    double log_time = log_delays[0], last = evicted[count - 1];
    for (size_t i = 1; i < count; i++)
        log_time += (log_delays[i] - log_delays[i - 1]) *
                    (1 - (position_on(ramp, evicted[i - 1]) + position_on(ramp, evicted[i])) / 2);
    if (last <= 0)
        return 0;
    double start = fmax(last, ramp.from);
    if (last < ramp.to)
        log_time += log(start / last) +
                    (ramp.to * log(ramp.to / start) - (ramp.to - start)) / (ramp.to - ramp.from);
    return exp(-log_time);
}

struct eviction_rates eviction_curve_rates(const struct eviction_curve *curve, double l2_ns,
                                           double l3_ns)
{
    double log_delays[DELAY_BINS], left_l2[DELAY_BINS], left_l3[DELAY_BINS];
    size_t count = 0;
    for (size_t i = 0; i < DELAY_BINS; i++) {
        const struct eviction_bin *bin = &curve->bins[i];
        if (bin->trials < MIN_TRIALS)
            continue;
        double missed = bin->missed / bin->trials;
        double in_l3 = position_on((struct ramp){l2_ns, l3_ns}, eviction_curve_hit_ns(curve, i, i));
        log_delays[count] = bin->log_delay / bin->trials;
        left_l2[count] = missed + (1 - missed) * in_l3;
        left_l3[count++] = missed;
    }
    if (count == 0)
        return (struct eviction_rates){NAN, NAN};
    return (struct eviction_rates){eviction_rate(log_delays, left_l2, count, l2_ramp),
                                   eviction_rate(log_delays, left_l3, count, l3_ramp)};
}

/* A sibling that the topology hides runs another guest, whose evictions are not the workload's. */
static bool has_hidden_sibling(struct eviction_probe *probe, double mhz)
{
    if (probe->machine->cpu_count > probe->machine->core_count || !(mhz > 0))
        return false;
    double adds = time_adds_per_cycle(mhz);
    if (!(adds > 0))
        return false;
    quiet_core_add(&probe->quiet, adds);
    return quiet_core_sharing(&probe->quiet, adds) == 1;
}

static void run_trial(struct eviction_probe *probe, int64_t delay_ns)
{
    double mhz = clock_timer_read(&probe->clock);
    bool was_shared = has_hidden_sibling(probe, mhz);

    /* It flushes first: an L3 protects a line that has been hit there. */
    memory_timer_round(&probe->timer);
    int64_t start_ns = monotonic_ns(), own_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    futex_wait(&probe->is_stopping, 0, start_ns + delay_ns);
    own_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - own_ns;
    double slept_ns = (double)(monotonic_ns() - start_ns - own_ns);
    struct reload_times times = memory_timer_reload(&probe->timer);

    was_shared |= has_hidden_sibling(probe, mhz);
    probe->curve.attempts++;
    probe->curve.rejected += was_shared;

    double index = log2(slept_ns / MIN_DELAY);
    if (was_shared || isnan(times.missed) || !(index >= 0 && index < DELAY_BINS))
        return;
    struct eviction_bin *bin = &probe->curve.bins[(size_t)index];
    bin->trials++;
    bin->log_delay += log(slept_ns / SECOND);
    bin->missed += times.missed;
    bin->hit_ns += times.hit_ns * (1 - times.missed);
}

struct thread_search {
    size_t next, trials_left;
    int stat_fd;
};

/* Stays with one thread for a few trials, and then tries the next ones. -1 if none is running. */
static int find_running_cpu(struct process_tree *tree, struct thread_search *search)
{
    if (search->trials_left > 0) {
        int cpu = thread_running_cpu(search->stat_fd);
        search->trials_left = cpu < 0 ? 0 : search->trials_left - 1;
        if (cpu >= 0)
            return cpu;
    }
    for (size_t tried = 0; tried < THREADS_PER_SEARCH; tried++) {
        struct thread_id id;
        if (!process_tree_thread(tree, search->next++, &id)) {
            search->next = 0;
            continue;
        }
        file_close(&search->stat_fd);
        search->stat_fd = thread_stat_open(id);
        int cpu = thread_running_cpu(search->stat_fd);
        if (cpu >= 0) {
            search->trials_left = TRIALS_PER_THREAD - 1;
            return cpu;
        }
    }
    return -1;
}

static bool move_to(const struct worker_placement *allowed, int cpu)
{
    for (size_t i = 0; i < allowed->count; i++)
        if ((int)allowed->cpus[i]->id == cpu)
            return pin_thread((unsigned)cpu) == 0;
    return false;
}

static void *probe_main(void *argument)
{
    struct eviction_probe *probe = argument;
    struct thread_search search = {.stat_fd = -1};
    bool is_visited[MAX_CPUS] = {0};
    int64_t due_ns = 0, used_ns = 0;
    int current = -1;

    /* Among several runnable threads, the fair scheduler makes one that has just run wait. */
    if (pthread_setschedparam(pthread_self(), SCHED_FIFO, &(struct sched_param){1}) != 0)
        request_short_time_slice();
    prctl(PR_SET_TIMERSLACK, 1UL);

    for (double phase = 0; !probe->is_stopping;) {
        int cpu =
            probe->tree ? find_running_cpu(probe->tree, &search) : (int)probe->allowed->cpus[0]->id;
        if (cpu >= 0 && (cpu == current || move_to(probe->allowed, cpu))) {
            current = cpu;
            int core = machine_cpu(probe->machine, (unsigned)cpu)->core;
            probe->visited_cores += !is_visited[core];
            is_visited[core] = true;

            /* A golden-section sequence covers the bins evenly from the start. */
            phase = fmod(phase + GOLDEN_SECTION, 1);
            run_trial(probe, llround(MIN_DELAY * exp2(phase * DELAY_BINS)));
        }
        int64_t cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - used_ns, now_ns = monotonic_ns();
        used_ns += cost_ns;
        cpu_budget_charge(&due_ns, now_ns, cost_ns, probe->budget, BUDGET_BURST);
        int64_t earliest_ns = now_ns + MILLISECOND / 2;
        futex_wait(&probe->is_stopping, 0, due_ns > earliest_ns ? due_ns : earliest_ns);
    }
    file_close(&search.stat_fd);
    return NULL;
}

int eviction_probe_start(struct eviction_probe *probe, const struct machine *machine)
{
    probe->machine = machine;
    probe->quiet = quiet_core_start(0, machine->model->integer_alus);
    int status = memory_timer_open(&probe->timer, machine, LINES);
    if (status == 0 && (status = thread_start(&probe->thread, 0, probe_main, probe)) < 0)
        return error_set_system(status, "cannot start a thread");
    probe->is_started = status == 0;
    return status;
}

void eviction_probe_stop(struct eviction_probe *probe)
{
    probe->is_stopping = true;
    futex_wake(&probe->is_stopping);
    if (probe->is_started)
        pthread_join(probe->thread, NULL);
    memory_timer_close(&probe->timer);
    probe->timer = (struct memory_timer){0};
    probe->is_started = false;
}
