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
enum { LOADS = 96, PAGE = 4096, LINE = 64, NODE_BYTES = LOADS * PAGE, HITS = 8 };

/* Refresh and row misses spread the loads of an idle memory this far. */
#define QUIET_MEAN_OVER_FLOOR 1.3

/* The remembered level is the best ever seen, and a vCPU that has moved is not contention. */
#define QUIET_LEVEL_MARGIN 1.1

int memory_timer_open(struct memory_timer *timer, const struct machine *machine)
{
    *timer = (struct memory_timer){.machine = machine, .node_count = 1};
    if (!arch_can_flush())
        return fail(-ENOTSUP, "a program cannot flush a cache line on this architecture");
    for (size_t i = 0; i < machine->cpu_count; i++)
        if (machine->cpus[i].numa >= (int)timer->node_count)
            timer->node_count = (size_t)machine->cpus[i].numa + 1;

    void *pages = mmap(NULL, timer->node_count * NODE_BYTES, PROT_READ | PROT_WRITE,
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
        munmap(timer->pages, timer->node_count * NODE_BYTES);
    free(timer->touched);
}

static char *line_at(char *pages, size_t load)
{
    /* Adding a growing multiple of 6 to a multiple of 37 permutes 96 pages with no fixed stride. */
    size_t page = (6 * load * load + 37 * load) % LOADS;
    return pages + page * PAGE + (load * load * 7 + load * 11) % (PAGE / LINE) * LINE;
}

static char *local_pages(struct memory_timer *timer)
{
    const struct cpu *cpu = machine_cpu(timer->machine, (unsigned)sched_getcpu());
    size_t node = cpu && cpu->numa > 0 ? (size_t)cpu->numa : 0;
    char *pages = timer->pages + node * NODE_BYTES;
    if (timer->touched[node])
        return pages;

#ifdef MADV_POPULATE_WRITE
    madvise(pages, NODE_BYTES, MADV_POPULATE_WRITE);
#endif
    /* Each page differs, or a host that merges equal pages would leave one. */
    for (size_t load = 0; load < LOADS; load++)
        *line_at(pages, load) = (char)(load + 1);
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

struct load_times memory_timer_round(struct memory_timer *timer)
{
    char *pages = local_pages(timer);
    double ticks[LOADS], hits[HITS];
    for (size_t load = 0; load < LOADS; load++)
        arch_flush(line_at(pages, load));
    arch_wait_for_flushes();
    for (size_t load = 0; load < LOADS; load++)
        ticks[load] = (double)arch_time_load(line_at(pages, load));
    for (size_t hit = 0; hit < HITS; hit++)
        hits[hit] = (double)arch_time_load(pages);

    sort_doubles(ticks, LOADS);
    sort_doubles(hits, HITS);
    double overhead = mean_of(hits, HITS - 2);
    double ns_per_tick =
        (double)(monotonic_ns() - timer->origin_ns) / (double)(arch_ticks() - timer->origin_ticks);
    return (struct load_times){
        .mean_ns = (mean_of(ticks, LOADS - LOADS / 20) - overhead) * ns_per_tick,
        .floor_ns = (mean_of(ticks, LOADS / 4) - overhead) * ns_per_tick,
    };
}

double uncontended_ns(struct load_times times, double quiet_ns)
{
    double ns = fmin(times.mean_ns, QUIET_MEAN_OVER_FLOOR * times.floor_ns);
    return quiet_ns > 0 ? fmin(ns, QUIET_LEVEL_MARGIN * quiet_ns) : ns;
}
