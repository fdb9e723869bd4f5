#include "run/aftermath.h"

#include "base/clock.h"
#include "base/statistics.h"
#include "machine/cpu_list.h"
#include "machine/cpu_times.h"
#include "machine/memory_timing.h"
#include "source/quiet_level.h"

#include <math.h>
#include <pthread.h>

enum { LEVEL_ROUNDS = 20, PAIRS = 32, ATTEMPTS = 3 };

#define ROUND_GAP          (2 * MILLISECOND)
#define PAIRS_TAKE_AT_MOST (300 * MILLISECOND)
#define STAYED_APART       0.6 /* in their busy shares */

struct inspection {
    const struct machine *machine;
    struct memory_timer timer;
    struct cpu_times times;
    struct aftermath result;
};

static double contention_now(struct memory_timer *timer)
{
    double quiet_ns = quiet_level_load(), took_ns = 0, needed_ns = 0;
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

/* A round on the busy CPU pauses what runs there; a round on the idle one runs beside it. Taken in
 * pairs, they cancel the rest of the host's traffic, which may be far larger. */
static double slowdown_beside(struct memory_timer *timer, const struct cpu *busy,
                              const struct cpu *idle)
{
    double slowdowns[PAIRS];
    size_t count = 0;
    for (int64_t end_ns = monotonic_ns() + PAIRS_TAKE_AT_MOST;
         count < PAIRS && monotonic_ns() < end_ns; count++) {
        if (pin_thread(busy->id) < 0)
            return NAN;
        struct load_times paused = memory_timer_round(timer);
        if (pin_thread(idle->id) < 0 || paused.floor_ns <= 0)
            return NAN;
        sleep_until(monotonic_ns() + 200 * MICROSECOND); /* for it to get up to speed again */
        struct load_times beside = memory_timer_round(timer);
        slowdowns[count] = 100 * (beside.mean_ns / paused.mean_ns - 1);
    }
    if (count < PAIRS / 2)
        return NAN;
    sort_doubles(slowdowns, count);
    return quantile(slowdowns, count, 0.5);
}

static bool any_is_busy(const struct cpu_times *times)
{
    for (size_t i = 0; i < times->machine->cpu_count; i++)
        if (busy_share(times, &times->machine->cpus[i]) >= 0.5)
            return true;
    return false;
}

/* Our visits may drive the neighbour to the idle CPU, which spoils the pairs. */
static double slowdown_beside_busiest(struct inspection *self)
{
    struct cpu_times *times = &self->times;
    cpu_times_read(times);
    for (int attempt = 0; attempt < ATTEMPTS && any_is_busy(times); attempt++) {
        const struct cpu *busy, *idle;
        double slowdown = NAN;
        if (choose_cpus(times, &busy, &idle))
            slowdown = slowdown_beside(&self->timer, busy, idle);
        else
            sleep_until(monotonic_ns() + LEVEL_ROUNDS * ROUND_GAP);
        cpu_times_read(times);
        if (!isnan(slowdown) && busy_share(times, busy) - busy_share(times, idle) >= STAYED_APART)
            return slowdown;
    }
    return NAN;
}

static void *inspect(void *argument)
{
    struct inspection *self = argument;
    self->result.contention_pct = contention_now(&self->timer);
    self->result.slowdown_pct = slowdown_beside_busiest(self);
    return NULL;
}

struct aftermath inspect_aftermath(const struct machine *machine)
{
    struct inspection self = {.machine = machine, .result = {NAN, NAN}};
    pthread_t thread; /* ours must keep its affinity, for the next command */
    if (sysroot_is_live() && memory_timer_open(&self.timer, machine) == 0 &&
        cpu_times_open(&self.times, machine) == 0 &&
        pthread_create(&thread, NULL, inspect, &self) == 0)
        pthread_join(thread, NULL);
    cpu_times_close(&self.times);
    memory_timer_close(&self.timer);
    return self.result;
}
