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
    return (struct laggard){part, part->wall_s, job->regions.rows[part->row].typical_s};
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
    double min_s =
        fmax(MIN_REGION_DELAY_S, MIN_SHARE_OF_JOB * figures_value(&job->figures, "cmd.wall_s"));
    struct laggards found = {0};
    struct laggard *last = NULL;
    for (size_t i = 0; i < job->regions.part_count; i++) {
        const struct rank_region *part = &job->regions.parts[i];
        struct laggard next = delay_of(job, part);
        if (!(delay_s(&next) > fmax(min_s, MIN_SHARE_OF_TYPICAL * next.typical_s)))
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

void job_find_laggards(struct job *job)
{
    job->slow_ranks = find(job, rank_delay);
    job->slow_threads = find(job, thread_delay);
    for (size_t i = 0; i < job->slow_ranks.count; i++)
        job->entries[job->slow_ranks.items[i].part->rank].is_slow = true;
    for (size_t i = 0; i < job->slow_threads.count; i++)
        job->entries[job->slow_threads.items[i].part->rank].is_slow = true;
}
