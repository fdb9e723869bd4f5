#include "measure/neighbour_probe.h"

#include "base/clock.h"
#include "base/statistics.h"
#include "machine/cpu_list.h"
#include "machine/cpu_times.h"
#include "machine/memory_timing.h"
#include "measure/thresholds.h"
#include "source/memory/idle_latency.h"

#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

enum { LEVEL_ROUNDS = 20, BATCH = 32, MAX_BATCHES = 6 };

#define ROUND_GAP           (2 * MILLISECOND)
#define BATCH_TAKES_AT_MOST (150 * MILLISECOND)
#define BACK_UP_TO_SPEED    (200 * MICROSECOND)
#define STAYED_APART        0.6 /* in their busy shares */

struct inspection {
    const struct machine *machine;
    struct memory_timer timer;
    struct cpu_times times;
    struct neighbour_load result;
};

static double contention_now(struct memory_timer *timer)
{
    double quiet_ns = idle_latency_load(), took_ns = 0, needed_ns = 0;
    for (int round = 0; round < LEVEL_ROUNDS; round++) {
        sleep_until(monotonic_ns() + ROUND_GAP);
        struct load_times times = memory_timer_round(timer);
        took_ns += times.mean_ns;
        needed_ns += uncontended_ns(times, quiet_ns);
    }
    return needed_ns > 0 ? 100 * (1 - needed_ns / took_ns) : NAN;
}

/* Stolen time was wanted too. */
static double busy_share(const struct cpu_times *times, const struct cpu *cpu)
{
    const struct cpu_time *time = &times->cpus[cpu - times->machine->cpus];
    if (!time->known || time->total_us == 0)
        return NAN;
    return (double)(time->busy_us + time->steal_us) / (double)time->total_us;
}

/* The busiest CPU, and an idle one with the same memory. Either may lie outside our affinity, as
 * the neighbour of a pinned command does; isolated CPUs are left in peace. */
static bool choose_cpus(const struct cpu_times *times, const struct cpu **busy,
                        const struct cpu **idle)
{
    const struct cpu *first = times->machine->cpus, *end = first + times->machine->cpu_count;
    char isolated[512];
    sysroot_text(isolated, sizeof isolated, CPU_DIRECTORY "/isolated");

    double most = 0.5, least = 0.5;
    *busy = *idle = NULL;
    for (const struct cpu *cpu = first; cpu < end; cpu++) {
        if (busy_share(times, cpu) > most && !cpu_list_has(isolated, cpu->id)) {
            most = busy_share(times, cpu);
            *busy = cpu;
        }
    }
    for (const struct cpu *cpu = first; *busy && cpu < end; cpu++) {
        if (busy_share(times, cpu) < least && cpu->numa == (*busy)->numa &&
            !cpu_list_has(isolated, cpu->id)) {
            least = busy_share(times, cpu);
            *idle = cpu;
        }
    }
    return *idle != NULL;
}

struct visitor {
    struct memory_timer *timer;
    unsigned cpu;
    sem_t visited; /* posted after each round, and once more at the end */
    _Atomic size_t count;
    double paused_ns[BATCH];
};

static void *visit(void *argument)
{
    struct visitor *self = argument;
    int64_t end_ns = pin_thread(self->cpu) < 0 ? 0 : monotonic_ns() + BATCH_TAKES_AT_MOST;
    while (self->count < BATCH && monotonic_ns() < end_ns) {
        sleep_until(monotonic_ns() + ROUND_GAP);
        struct load_times times = memory_timer_round(self->timer);
        if (times.floor_ns <= 0)
            break;
        self->paused_ns[self->count] = times.mean_ns;
        self->count++;
        sem_post(&self->visited);
    }
    sem_post(&self->visited);
    return NULL;
}

/* A round on the busy CPU pauses what runs there; a round on the idle one runs beside it. Taken in
 * pairs, they cancel the rest of the host's traffic, which may be far larger. Each CPU has its own
 * thread: one that fell idle just as the neighbour was paused would pull the neighbour over. */
static size_t take_pairs(struct memory_timer *timer, const struct cpu *busy, const struct cpu *idle,
                         double slowdowns[BATCH])
{
    struct visitor visitor = {.timer = timer, .cpu = busy->id};
    pthread_t thread;
    size_t count = 0;
    sem_init(&visitor.visited, 0, 0);
    if (pin_thread(idle->id) == 0 && pthread_create(&thread, NULL, visit, &visitor) == 0) {
        for (; TEMP_FAILURE_RETRY(sem_wait(&visitor.visited)) == 0 && count < visitor.count;
             count++) {
            for (int64_t end_ns = monotonic_ns() + BACK_UP_TO_SPEED; monotonic_ns() < end_ns;)
                continue;
            slowdowns[count] =
                100 * (memory_timer_round(timer).mean_ns / visitor.paused_ns[count] - 1);
        }
        pthread_join(thread, NULL);
    }
    sem_destroy(&visitor.visited);
    return count;
}

/* Gives the number of pairs. They are spoiled if the neighbour moved meanwhile.
 */
static size_t take_batch(struct inspection *self, double slowdowns[BATCH])
{
    struct cpu_times *times = &self->times;
    const struct cpu *busy, *idle;
    size_t count = 0;
    if (choose_cpus(times, &busy, &idle))
        count = take_pairs(&self->timer, busy, idle, slowdowns);
    else
        sleep_until(monotonic_ns() + LEVEL_ROUNDS * ROUND_GAP);
    cpu_times_read(times);
    return count && busy_share(times, busy) - busy_share(times, idle) >= STAYED_APART ? count : 0;
}

static bool any_is_busy(const struct cpu_times *times)
{
    for (size_t i = 0; i < times->machine->cpu_count; i++)
        if (busy_share(times, &times->machine->cpus[i]) >= 0.5)
            return true;
    return false;
}

/* Takes batches until the median's confidence interval tells. A neighbour on the same die may
 * double a load's time, which one batch shows; from another die it adds a few percent. */
static double slowdown_beside_busiest(struct inspection *self)
{
    double slowdowns[MAX_BATCHES * BATCH], median = NAN;
    size_t count = 0;
    cpu_times_read(&self->times);
    for (int batch = 0; batch < MAX_BATCHES && any_is_busy(&self->times); batch++) {
        count += take_batch(self, slowdowns + count);
        if (count < BATCH / 2)
            continue;
        sort_doubles(slowdowns, count);
        double margin = 1 / sqrt((double)count); /* two standard errors of the median's rank */
        double low = quantile(slowdowns, count, 0.5 - margin);
        median = low > 0 ? quantile(slowdowns, count, 0.5) : NAN;
        if (low >= SLOWDOWN_PCT || quantile(slowdowns, count, 0.5 + margin / 2) < SLOWDOWN_PCT)
            break;
    }
    return median;
}

static void *inspect(void *argument)
{
    struct inspection *self = argument;
    self->result.contention_pct = contention_now(&self->timer);
    self->result.slowdown_pct = slowdown_beside_busiest(self);
    return NULL;
}

struct neighbour_load probe_neighbours(const struct machine *machine)
{
    struct inspection self = {.machine = machine, .result = {NAN, NAN}};
    pthread_t thread; /* ours must keep its affinity, for the next command */
    if (sysroot_is_live() && memory_timer_open(&self.timer, machine, FULL_ROUND) == 0 &&
        cpu_times_open(&self.times, machine) == 0 &&
        pthread_create(&thread, NULL, inspect, &self) == 0)
        pthread_join(thread, NULL);
    cpu_times_close(&self.times);
    memory_timer_close(&self.timer);
    return self.result;
}
