/* Finds the ranks and threads that took longer in a region than the others did. */
#include "job/job.h"

#include "util/alloc.h"

#include <stdlib.h>

/* A delay counts if it reaches all three. docs/cluster.md lists them. */
#define MIN_SHARE_OF_TYPICAL 0.10
#define MIN_SHARE_OF_JOB     0.02
#define MIN_REGION_DELAY_S   0.02

/* A nested region with this much of a delay says better where it is. */
#define NESTED_SHARE 0.8

static struct laggard rank_delay(const struct job *job, const struct rank_region *part)
{
    const struct job_region *region = &job->regions.rows[part->row];
    return (struct laggard){part, part->wall_s, region->is_wait ? NAN : region->typical_s};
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
    return seconds > MIN_REGION_DELAY_S && seconds > MIN_SHARE_OF_TYPICAL * typical_s &&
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

/* Where the rank with the longest delay was quicker than the others, they were waiting for it. */
static void mark_waits(struct job *job, uint32_t slowest_rank)
{
    for (size_t i = 0; i < job->regions.part_count; i++) {
        const struct rank_region *part = &job->regions.parts[i];
        struct laggard own = rank_delay(job, part);
        if (part->rank == slowest_rank && is_significant(job, -delay_s(&own), own.typical_s))
            job->regions.rows[part->row].is_wait = true;
    }
}

void job_find_laggards(struct job *job)
{
    struct laggards suspects = find(job, rank_delay);
    if (suspects.count > 0)
        mark_waits(job, suspects.items->part->rank);
    free(suspects.items);
    job->slow_ranks = find(job, rank_delay);
    job->slow_threads = find(job, thread_delay);
    for (size_t i = 0; i < job->slow_ranks.count; i++)
        job->entries[job->slow_ranks.items[i].part->rank].is_slow = true;
    for (size_t i = 0; i < job->slow_threads.count; i++)
        job->entries[job->slow_threads.items[i].part->rank].is_slow = true;
}
