#include "throttle/team_results.h"

#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The kernel accounts CPU time by ticks, so a shorter sample is meaningless. */
#define MIN_SAMPLED_S 0.02
#define MIN_TRIED_S   0.25 /* the policy tries nothing sooner, nor do the meters settle */
#define MIN_SPIN_S    0.5  /* before it is worth a warning */

static struct team_result result_of(const struct shared_row *row)
{
    struct team_result region = {.location = row->location,
                                 .decision = row->decision % DECISIONS,
                                 .tasks = row->tasks % TASK_SCHEDULERS,
                                 .method = row->method,
                                 .measure = row->measure,
                                 .max_threads = row->max_threads,
                                 .limit = row->limit,
                                 .max_limit = row->max_limit};
    region.location.path[LOCATION_PATH_SIZE - 1] = '\0';
    region.location.function[LOCATION_NAME_SIZE - 1] = '\0';
    for (size_t i = 0; i < REGION_COUNTERS; i++)
        region.counters[i] = (double)row->counters[i];
    return region;
}

static int by_location(const void *left, const void *right)
{
    const struct code_location *a = &((const struct team_result *)left)->location;
    const struct code_location *b = &((const struct team_result *)right)->location;
    int order = strcmp(a->path, b->path);
    return order ? order : (a->offset > b->offset) - (a->offset < b->offset);
}

static int longest_first(const void *left, const void *right)
{
    double a = team_result_seconds(left, COUNTER_NS), b = team_result_seconds(right, COUNTER_NS);
    return (a < b) - (a > b);
}

static int by_location_and_time(const void *left, const void *right)
{
    int order = by_location(left, right);
    return order ? order : longest_first(left, right);
}

static void merge_processes(struct team_results *regions)
{
    size_t kept = 0;
    qsort(regions->items, regions->count, sizeof *regions->items, by_location_and_time);
    for (size_t i = 1; i < regions->count; i++) {
        struct team_result *into = &regions->items[kept], *next = &regions->items[i];
        if (by_location(into, next) != 0) {
            regions->items[++kept] = *next;
            continue;
        }
        into->decision = next->decision > into->decision ? next->decision : into->decision;
        into->tasks = next->tasks > into->tasks ? next->tasks : into->tasks;
        for (size_t k = 0; k < REGION_COUNTERS; k++)
            into->counters[k] += next->counters[k];
    }
    regions->count = kept + 1;
}

/* Returns NAN if the sampled time is too short. */
static double busy_cpus(const struct team_result *region, enum region_counter time,
                        enum region_counter cpu_time)
{
    double sampled_s = team_result_seconds(region, time);
    return sampled_s >= MIN_SAMPLED_S ? team_result_seconds(region, cpu_time) / sampled_s : NAN;
}

/* An excluded thread saves CPU time only if it was busy before and sleeps now. The saving is
 * therefore the observed drop in busy CPUs, less the full team's cost during the added time. */
static void estimate_saving(struct team_result *region)
{
    double cut_s = team_result_seconds(region, COUNTER_CUT_NS);
    double full = busy_cpus(region, COUNTER_SAMPLED_FULL_NS, COUNTER_SAMPLED_FULL_CPU_NS);
    double cut = busy_cpus(region, COUNTER_SAMPLED_CUT_NS, COUNTER_SAMPLED_CUT_CPU_NS);
    full = isnan(full) ? region->max_limit : full;

    double parked_s = team_result_seconds(region, COUNTER_PARKED_NS);
    double freed_s = isnan(cut) ? 0 : fmin(fmax((full - cut) * cut_s, 0), parked_s);
    double added_s = team_result_seconds(region, COUNTER_ADDED_NS);
    region->saved_cpu_s = freed_s - added_s * fmin(full, region->max_limit);
    region->idle_threads_spun = region->decision == DECISION_THROTTLED &&
                                region->method == METHOD_TEAM_SIZE && cut_s >= MIN_SPIN_S &&
                                (region->max_limit - cut) * cut_s < parked_s / 4;
}

static bool is_mostly(const struct team_result *region, enum region_counter counter)
{
    return region->counters[counter] > region->counters[COUNTER_NS] / 2;
}

static void find_reason(struct team_result *region)
{
    bool was_interrupted = region->decision == DECISION_KEPT &&
                           region->counters[COUNTER_LIFTED_NS] > region->counters[COUNTER_CUT_NS];
    if (was_interrupted)
        region->reason = UNTRIED_INTERRUPTED;
    else if (region->decision == DECISION_ONE_CPU && region->max_limit <= 1)
        region->reason = UNTRIED_ONE_CPU;
    else if (team_result_seconds(region, COUNTER_NS) < MIN_TRIED_S)
        region->reason = UNTRIED_TOO_BRIEF;
    else if (is_mostly(region, COUNTER_LONG_INTERVAL_NS))
        region->reason = UNTRIED_NO_PROGRESS;
    else if (is_mostly(region, COUNTER_UNMETERED_NS))
        region->reason = UNTRIED_NO_METERS;
    else if (is_mostly(region, COUNTER_UNLOADED_NS))
        region->reason = UNTRIED_NO_LOAD;
    if (was_interrupted || region->decision == DECISION_ONE_CPU)
        region->decision = DECISION_UNTRIED;
}

struct team_results team_results_read(const struct shared_table *table)
{
    struct team_results regions = {0};
    size_t claimed = table->claimed;
    for (size_t i = 0; i < claimed && i < SHARED_TABLE_ROWS; i++)
        if (table->rows[i].counters[COUNTER_CALLS] > 0)
            *PUSH(regions.items, regions.count) = result_of(&table->rows[i]);
    if (regions.count == 0)
        return regions;

    merge_processes(&regions);
    qsort(regions.items, regions.count, sizeof *regions.items, longest_first);
    for (size_t i = 0; i < regions.count; i++) {
        estimate_saving(&regions.items[i]);
        find_reason(&regions.items[i]);
        if (table->random_seed) /* the estimates rest on the policy's trials */
            regions.items[i].saved_cpu_s = regions.items[i].counters[COUNTER_ADDED_NS] = NAN;
    }
    return regions;
}

void team_results_free(struct team_results *regions)
{
    for (size_t i = 0; i < regions->count; i++) {
        free(regions->items[i].function);
        free(regions->items[i].file);
    }
    free(regions->items);
    *regions = (struct team_results){0};
}

/* The length of a C++ function's name without its parameters. */
static int length_without_parameters(const char *function)
{
    const char *end = strrchr(function, ')');
    for (int depth = 0; end && end > function; end--)
        if ((depth += (*end == ')') - (*end == '(')) == 0)
            return (int)(end - function);
    return (int)strlen(function);
}

char *team_result_name(const struct team_result *region, bool with_parameters)
{
    const struct code_location *at = &region->location;
    char *place = region->file ? text_new("%s:%u", basename(region->file), region->line)
                               : text_new("%s+%#jx", basename(at->path), (uintmax_t)at->offset);
    if (!region->function)
        return place;
    int length = with_parameters ? (int)strlen(region->function)
                                 : length_without_parameters(region->function);
    char *name = text_new("%.*s (%s)", length, region->function, place);
    free(place);
    return name;
}
