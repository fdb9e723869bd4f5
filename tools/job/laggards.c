/* Finds the ranks and threads that took longer in a region than the others did. */
#include "job/job.h"

#include "output/json.h"
#include "util/alloc.h"

#include <fnmatch.h>
#include <stdlib.h>

/* A delay counts if it reaches all three. docs/cluster.md lists them. */
#define MIN_SHARE_OF_TYPICAL 0.10
#define MIN_SHARE_OF_JOB     0.02
#define MIN_REGION_DELAY_S   0.02

/* Among enough ranks to show a spread, a rank's delay must also stand out from it. */
enum { MIN_SPREADS = 3, MIN_RANKS_FOR_SPREAD = 5 };

/* A nested region with this much of a delay says better where it is. */
#define NESTED_SHARE 0.8

/* The rank that arrives last spends less than this part of the typical time in a wait. */
#define MAX_SHARE_OF_WAIT 0.5

static bool exceeds(double seconds, double typical_s)
{
    return seconds > MIN_REGION_DELAY_S && seconds > MIN_SHARE_OF_TYPICAL * typical_s;
}

static bool stands_out(double time_s, struct usual_time usual)
{
    double excess_s = time_s - usual.typical_s;
    return exceeds(excess_s, usual.typical_s) && excess_s >= MIN_SPREADS * usual.spread_s;
}

/* Where ranks compete for CPUs their wall times scatter, but extra work still shows as CPU time. */
static struct laggard rank_delay(const struct job *job, const struct rank_region *part)
{
    const struct job_region *region = &job->regions.rows[part->row];
    bool is_usual = region->ranks.times.count >= MIN_RANKS_FOR_SPREAD &&
                    !stands_out(part->wall_s, region->wall) &&
                    !stands_out(part->cpu_s, region->cpu);
    return (struct laggard){part, part->wall_s,
                            region->is_wait || is_usual ? NAN : region->wall.typical_s};
}

static struct laggard thread_delay(const struct job *job, const struct rank_region *part)
{
    (void)job;
    return (struct laggard){part, part->thread.time_s, part->thread.typical_s};
}

static double delay_s(const struct laggard *laggard)
{
    return laggard->time_s - laggard->typical_s;
}

static bool is_significant(const struct job *job, double seconds, double typical_s)
{
    return exceeds(seconds, typical_s) &&
           seconds > MIN_SHARE_OF_JOB * figures_value(&job->figures, "cmd.wall_s");
}

static bool is_nested(const struct job *job, size_t row, size_t outer)
{
    int32_t parent = (int32_t)row;
    while (parent > (int32_t)outer)
        parent = job->regions.merge.sum.rows[parent].figures.parent;
    return parent == (int32_t)outer;
}

static int compare_delays(const void *a, const void *b)
{
    return (delay_s(a) < delay_s(b)) - (delay_s(a) > delay_s(b));
}

/* Keeps the region with the longest delay in each rank. */
static struct laggards find(const struct job *job,
                            struct laggard (*delay_of)(const struct job *,
                                                       const struct rank_region *))
{
    struct laggards found = {0};
    struct laggard *last = NULL;
    for (size_t i = 0; i < job->regions.part_count; i++) {
        const struct rank_region *part = &job->regions.parts[i];
        struct laggard next = delay_of(job, part);
        if (!is_significant(job, delay_s(&next), next.typical_s))
            continue;
        if (!last || last->part->rank != part->rank)
            *(last = PUSH(found.items, found.count)) = next;
        else if (delay_s(&next) >
                 (is_nested(job, part->row, last->part->row) ? NESTED_SHARE : 1) * delay_s(last))
            *last = next;
    }
    if (found.count > 0)
        qsort(found.items, found.count, sizeof *found.items, compare_delays);
    return found;
}

/* A rank's time in a region as a fraction of the typical one, if it was clearly quicker; else 1. */
static double quickness(const struct job *job, const struct rank_region *part)
{
    double typical_s = job->regions.rows[part->row].wall.typical_s;
    return is_significant(job, typical_s - part->wall_s, typical_s) ? part->wall_s / typical_s : 1;
}

/* The rank that arrives last hardly waits. So of the ranks that are slow somewhere, the one that is
 * also quickest somewhere holds the others up, and the regions in which it is quick are waits. */
static void infer_waits(struct job *job)
{
    struct laggards suspects = find(job, rank_delay);
    bool *is_suspect = must(calloc(job->size + 1, sizeof *is_suspect));
    for (size_t i = 0; i < suspects.count; i++)
        is_suspect[suspects.items[i].part->rank] = true;

    const struct rank_region *parts = job->regions.parts, *end = parts + job->regions.part_count;
    const struct rank_region *last = NULL;
    for (const struct rank_region *part = parts; part < end; part++)
        if (is_suspect[part->rank] && quickness(job, part) < (last ? quickness(job, last) : 1))
            last = part;
    for (const struct rank_region *part = parts; last && part < end; part++)
        if (part->rank == last->rank && quickness(job, part) < MAX_SHARE_OF_WAIT)
            job->regions.rows[part->row].is_wait = true;
    free(is_suspect);
    free(suspects.items);
}

/* A region around a wait includes that wait. */
static void mark_waits(struct job *job, const char *glob)
{
    const struct region_report *sum = &job->regions.merge.sum;
    bool is_found = false;
    for (int32_t i = 0; i < (int32_t)sum->row_count; i++) {
        if (fnmatch(glob, sum->rows[i].figures.name, 0) != 0)
            continue;
        is_found = true;
        for (int32_t row = i; row != NO_PARENT; row = sum->rows[row].figures.parent)
            job->regions.rows[row].is_wait = true;
    }
    if (!is_found)
        json_append_printf(job->warnings, "--wait: no region's name matches '%s'", glob);
}

void job_find_laggards(struct job *job, const char *const *waits)
{
    if (!waits || !*waits)
        infer_waits(job);
    for (; waits && *waits; waits++)
        mark_waits(job, *waits);
    job->slow_ranks = find(job, rank_delay);
    job->slow_threads = find(job, thread_delay);
    for (size_t i = 0; i < job->slow_ranks.count; i++)
        job->entries[job->slow_ranks.items[i].part->rank].is_slow = true;
    for (size_t i = 0; i < job->slow_threads.count; i++)
        job->entries[job->slow_threads.items[i].part->rank].is_slow = true;
}
