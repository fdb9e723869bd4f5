/* Finds the nodes of a job that were slow, hot or missing. */
#include "job/job.h"

#include "output/json.h"
#include "util/alloc.h"

#include <stdlib.h>

/* Thresholds relative to the median node. docs/cluster.md lists them. */
#define SLOW_FRACTION 0.10
#define MIN_DELAY_S   0.25
#define HOT_MARGIN_C  10.0

static double longest_of(const struct job_node *node)
{
    return node->longest_s;
}

static double temperature_of(const struct job_node *node)
{
    return figures_value(&node->figures, "system.temp_c");
}

/* The clock is negated so that higher is worse. An idle node's clock is ignored, since it delays
 * nothing. */
static double slowness_of(const struct job_node *node)
{
    for (const struct rank *rank = node->ranks; rank < node->ranks + node->rank_count; rank++)
        if (figures_value(&rank->figures, "system.busy_s") >=
            0.5 * figures_value(&rank->figures, "cmd.wall_s"))
            return -figures_value(&node->figures, "system.clock_mhz");
    return NAN;
}

static double median_of(const struct job *job, double (*metric)(const struct job_node *))
{
    double *values = must(calloc(job->node_count, sizeof *values));
    size_t count = 0;
    for (size_t i = 0; i < job->node_count; i++)
        if (!isnan(values[count] = metric(&job->nodes[i])))
            count++;
    double median = typical_value(values, count);
    free(values);
    return median;
}

static char *describe_slow(const struct job_node *node, double median_s, double median_mhz)
{
    double mhz = -slowness_of(node);
    if (mhz < (1 - SLOW_FRACTION) * median_mhz)
        return text_new("it ran at %s, against a typical %s", format_value(mhz, "MHz").text,
                        format_value(median_mhz, "MHz").text);
    if (node->longest_s - median_s > fmax(MIN_DELAY_S, SLOW_FRACTION * median_s))
        return text_new("its slowest rank took %s, against a typical %s",
                        format_value(node->longest_s, "s").text, format_value(median_s, "s").text);
    return NULL;
}

static char *describe_hot(const struct job_node *node, double median_c)
{
    if (temperature_of(node) >= median_c + HOT_MARGIN_C)
        return text_new("it reached %.0f C, against a typical %.0f C", temperature_of(node),
                        median_c);
    for (size_t i = 0; i < node->rank_count; i++)
        if (node->ranks[i].throttled)
            return text_new("it was thermally throttled");
    return NULL;
}

static char *describe_missing(const struct job_node *node)
{
    struct rank_list lost = {0};
    for (size_t i = 0; i < node->rank_count; i++)
        if (!node->ranks[i].finished)
            *PUSH(lost.numbers, lost.count) = node->ranks[i].launch.rank;
    if (lost.count == 0)
        return NULL;
    char *ranks = rank_list_text(&lost);
    char *text = text_new("%s started but never reported (killed, or still running)", ranks);
    free(ranks);
    free(lost.numbers);
    return text;
}

/* A node's ranks all see the same disturbances, so only the longest list of warnings is kept. */
static void collect_warnings(struct job *job, const struct job_node *node)
{
    const json_t *longest = NULL;
    for (size_t i = 0; i < node->rank_count; i++)
        if (json_array_size(node->ranks[i].warnings) > json_array_size(longest))
            longest = node->ranks[i].warnings;
    for (size_t i = 0; i < json_array_size(longest); i++)
        json_append_printf(job->warnings, "%s: %s", node->name,
                           json_string_value(json_array_get(longest, i)));
}

/* Containers on one machine have different host names, but share one energy counter. */
static void warn_of_shared_machines(struct job *job)
{
    json_t *names_by_boot = must(json_object());
    for (const struct job_node *node = job->nodes; node < job->nodes + job->node_count; node++) {
        const char *boot_id = node->ranks->boot_id;
        const char *other_name = json_string_value(json_object_get(names_by_boot, boot_id));
        if (other_name && *boot_id) {
            json_append_printf(job->warnings,
                               "%s and %s are one machine under two names, so its energy is "
                               "counted more than once",
                               other_name, node->name);
            break;
        }
        json_object_set_new(names_by_boot, boot_id, json_text(node->name));
    }
    json_decref(names_by_boot);
}

void job_find_stragglers(struct job *job)
{
    double median_s = median_of(job, longest_of), median_mhz = -median_of(job, slowness_of);
    double median_c = median_of(job, temperature_of);
    warn_of_shared_machines(job);
    for (struct job_node *node = job->nodes; node < job->nodes + job->node_count; node++) {
        node->problems[PROBLEM_MISSING] = describe_missing(node);
        node->problems[PROBLEM_SLOW] = describe_slow(node, median_s, median_mhz);
        node->problems[PROBLEM_HOT] = describe_hot(node, median_c);
        collect_warnings(job, node);
    }
}
