#include "job/stragglers.h"

#include "base/statistics.h"
#include "output/json_file.h"
#include "util/alloc.h"

#include <stdlib.h>

/* Against the typical node. docs/cluster.md lists these for users. */
#define SLOW_SHARE    0.10
#define LEAST_DELAY_S 0.25
#define HOTTER_C      10.0

static double longest_of(const struct node *node)
{
    return node->longest_s;
}

static double temperature_of(const struct node *node)
{
    return figures_value(&node->figures, "system.temp_c");
}

/* Negated, so that more is worse here too. An idle node's clock wanders, and delays nobody. */
static double slowness_of(const struct node *node)
{
    for (const struct rank *rank = node->ranks; rank < node->ranks + node->rank_count; rank++)
        if (figures_value(&rank->figures, "system.busy_s") >=
            0.5 * figures_value(&rank->figures, "cmd.wall_s"))
            return -figures_value(&node->figures, "system.clock_mhz");
    return NAN;
}

/* The median; of two in the middle the better, so that one of a pair can stand out. */
static double typical(const struct job *job, double (*badness)(const struct node *))
{
    double *values = must(calloc(job->node_count, sizeof *values));
    size_t count = 0;
    for (size_t i = 0; i < job->node_count; i++)
        if (!isnan(values[count] = badness(&job->nodes[i])))
            count++;
    sort_doubles(values, count);
    double median = count ? values[(count - 1) / 2] : NAN;
    free(values);
    return median;
}

static char *judge_speed(const struct node *node, double typical_s, double typical_mhz)
{
    double mhz = -slowness_of(node);
    if (mhz < (1 - SLOW_SHARE) * typical_mhz)
        return text_new("it ran at %s, against a typical %s", format_amount(mhz, "MHz").text,
                        format_amount(typical_mhz, "MHz").text);
    if (node->longest_s - typical_s > fmax(LEAST_DELAY_S, SLOW_SHARE * typical_s))
        return text_new("its slowest rank took %s, against a typical %s",
                        format_amount(node->longest_s, "s").text,
                        format_amount(typical_s, "s").text);
    return NULL;
}

static char *judge_heat(const struct node *node, double typical_c)
{
    if (temperature_of(node) >= typical_c + HOTTER_C)
        return text_new("it reached %.0f C, against a typical %.0f C", temperature_of(node),
                        typical_c);
    for (size_t i = 0; i < node->rank_count; i++)
        if (node->ranks[i].throttled)
            return text_new("it slowed itself to cool down");
    return NULL;
}

static char *judge_presence(const struct node *node)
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

/* A node's ranks all see the same disturbances, so the one that saw most speaks for it. */
static void pass_on_warnings(struct job *job, const struct node *node)
{
    const json_t *most = NULL;
    for (size_t i = 0; i < node->rank_count; i++)
        if (json_array_size(node->ranks[i].warnings) > json_array_size(most))
            most = node->ranks[i].warnings;
    for (size_t i = 0; i < json_array_size(most); i++)
        json_append_text(job->warnings, text_new("%s: %s", node->name,
                                                 json_string_value(json_array_get(most, i))));
}

/* Containers on one machine have names of their own, but one counter. */
static void check_names(struct job *job)
{
    json_t *names_by_boot = must(json_object());
    for (const struct node *node = job->nodes; node < job->nodes + job->node_count; node++) {
        const char *boot_id = node->ranks->boot_id;
        const char *twin = json_string_value(json_object_get(names_by_boot, boot_id));
        if (twin && *boot_id) {
            json_append_text(job->warnings,
                             text_new("%s and %s are one machine under two names, so its energy is "
                                      "counted more than once",
                                      twin, node->name));
            break;
        }
        json_object_set_new(names_by_boot, boot_id, json_text(node->name));
    }
    json_decref(names_by_boot);
}

void find_stragglers(struct job *job)
{
    double typical_s = typical(job, longest_of), typical_mhz = -typical(job, slowness_of);
    double typical_c = typical(job, temperature_of);
    check_names(job);
    for (struct node *node = job->nodes; node < job->nodes + job->node_count; node++) {
        node->troubles[TROUBLE_MISSING] = judge_presence(node);
        node->troubles[TROUBLE_SLOW] = judge_speed(node, typical_s, typical_mhz);
        node->troubles[TROUBLE_HOT] = judge_heat(node, typical_c);
        pass_on_warnings(job, node);
    }
}
