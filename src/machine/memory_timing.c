#include "machine/memory_timing.h"

#include "arch/probe.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/statistics.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>

/* One line in each of many pages, taken in a scattered order, so that no prefetcher helps. */
enum { PAGE = 4096, LINE = 64, HITS = 8 };

/* Above the latency of a last-level cache, and below that of memory. */
#define MISS_NS 55

/* A mean above this includes an interrupt. */
#define MAX_OVERHEAD_NS 80

/* Refresh and row misses spread the loads of an idle memory this far. */
#define QUIET_MEAN_OVER_FLOOR 1.3

/* The remembered level is the best ever seen, and a vCPU that has moved is not contention. */
#define QUIET_LEVEL_MARGIN 1.1

int memory_timer_open(struct memory_timer *timer, const struct machine *machine, size_t loads)
{
    *timer = (struct memory_timer){.machine = machine, .loads = loads, .node_count = 1};
    if (!arch_can_flush())
        return fail(-ENOTSUP, "a program cannot flush a cache line on this architecture");
    for (size_t i = 0; i < machine->cpu_count; i++)
        if (machine->cpus[i].numa >= (int)timer->node_count)
            timer->node_count = (size_t)machine->cpus[i].numa + 1;

    void *pages = mmap(NULL, timer->node_count * timer->loads * PAGE, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    timer->pages = pages == MAP_FAILED ? NULL : pages;
    timer->touched = calloc(timer->node_count, sizeof *timer->touched);
    timer->origin_ticks = arch_ticks();
    timer->origin_ns = monotonic_ns();
    return timer->pages && timer->touched ? 0 : fail_no_memory();
}

void memory_timer_close(struct memory_timer *timer)
{
    if (timer->pages)
        munmap(timer->pages, timer->node_count * timer->loads * PAGE);
    free(timer->touched);
}

static char *line_at(const struct memory_timer *timer, char *pages, size_t load)
{
    /* Adding a growing multiple of 6 to a multiple of 37 permutes the pages with no fixed stride,
     * since their number has no prime factor but 2 and 3. */
    size_t page = (6 * load * load + 37 * load) % timer->loads;
    return pages + page * PAGE + (load * load * 7 + load * 11) % (PAGE / LINE) * LINE;
}

static char *local_pages(struct memory_timer *timer)
{
    const struct cpu *cpu = machine_cpu(timer->machine, (unsigned)sched_getcpu());
    size_t node = cpu && cpu->numa > 0 ? (size_t)cpu->numa : 0;
    char *pages = timer->pages + node * timer->loads * PAGE;
    if (timer->touched[node])
        return pages;

#ifdef MADV_POPULATE_WRITE
    madvise(pages, timer->loads * PAGE, MADV_POPULATE_WRITE);
#endif
    /* Each page differs, or a host that merges equal pages would leave one. */
    for (size_t load = 0; load < timer->loads; load++)
        *line_at(timer, pages, load) = (char)(load + 1);
    timer->touched[node] = true;
    return pages;
}

static double mean_of(const double *values, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum / (double)count;
}

static double overhead_ticks(const char *line)
{
    double hits[HITS];
    for (size_t hit = 0; hit < HITS; hit++)
        hits[hit] = (double)arch_time_load(line);
    sort_doubles(hits, HITS);
    return mean_of(hits, HITS - 2);
}

static double ns_per_tick(const struct memory_timer *timer)
{
    return (double)(monotonic_ns() - timer->origin_ns) /
           (double)(arch_ticks() - timer->origin_ticks);
}

struct load_times memory_timer_round(struct memory_timer *timer)
{
    char *pages = local_pages(timer);
    size_t loads = timer->loads;
    double ticks[FULL_ROUND];
    for (size_t load = 0; load < loads; load++)
        arch_flush(line_at(timer, pages, load));
    arch_wait_for_flushes();
    for (size_t load = 0; load < loads; load++)
        ticks[load] = (double)arch_time_load(line_at(timer, pages, load));

    double overhead = overhead_ticks(pages), scale = ns_per_tick(timer);
    sort_doubles(ticks, loads);
    return (struct load_times){
        .mean_ns = (mean_of(ticks, loads - (loads + 10) / 21) - overhead) * scale,
        .floor_ns = (mean_of(ticks, loads / 4) - overhead) * scale,
    };
}

/* Loads the line that lies `distance` bytes from each of ours, in the same page. */
static void touch_lines(const struct memory_timer *timer, char *pages, size_t distance)
{
    for (size_t load = 0; load < timer->loads; load++)
        (void)*(volatile char *)(pages +
                                 ((size_t)(line_at(timer, pages, load) - pages) ^ distance));
}

void memory_timer_prime(struct memory_timer *timer)
{
    touch_lines(timer, local_pages(timer), 0);
}

double memory_timer_evicted_share(struct memory_timer *timer)
{
    char *pages = local_pages(timer);
    touch_lines(timer, pages, PAGE / 2); /* or a TLB miss would pass for a cache miss */
    double miss_ticks = overhead_ticks(pages + PAGE / 2) + MISS_NS / ns_per_tick(timer);
    size_t misses = 0;
    for (size_t load = 0; load < timer->loads; load++)
        misses += (double)arch_time_load(line_at(timer, pages, load)) > miss_ticks;
    return (double)misses / (double)timer->loads;
}

struct reload_times memory_timer_reload(struct memory_timer *timer)
{
    char *pages = local_pages(timer);
    size_t loads = timer->loads, hits = 0;
    double ticks[FULL_ROUND], again[FULL_ROUND];
    touch_lines(timer, pages, PAGE / 2);
    for (size_t load = 0; load < loads; load++)
        ticks[load] = (double)arch_time_load(line_at(timer, pages, load));
    for (size_t load = 0; load < loads; load++)
        again[load] = (double)arch_time_load(line_at(timer, pages, load));

    /* A counter may step by more than the latency of a hit, so only untrimmed means can show it. */
    double scale = ns_per_tick(timer), overhead = mean_of(again, loads), hit_ns = 0;
    if (overhead * scale > MAX_OVERHEAD_NS)
        return (struct reload_times){NAN, NAN};
    for (size_t load = 0; load < loads; load++) {
        double ns = (ticks[load] - overhead) * scale;
        hits += ns <= MISS_NS;
        hit_ns += ns <= MISS_NS ? ns : 0;
    }
    return (struct reload_times){1 - (double)hits / (double)loads,
                                 hits ? hit_ns / (double)hits : 0};
}

double uncontended_ns(struct load_times times, double quiet_ns)
{
    double ns = fmin(times.mean_ns, QUIET_MEAN_OVER_FLOOR * times.floor_ns);
    return quiet_ns > 0 ? fmin(ns, QUIET_LEVEL_MARGIN * quiet_ns) : ns;
}
