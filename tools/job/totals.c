/* Sums a job's figures over its ranks and nodes. */
#include "job/job.h"

#include "base/statistics.h"
#include "base/text.h"
#include "output/json.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <sys/param.h>

enum reduction { SUM, MEAN, MAXIMUM };

/* One meter's values, over several ranks or nodes. */
struct meter_aggregate {
    struct meter_record record;
    struct running_stats values;
    double low, high;
};

static void aggregate_add(struct meter_aggregate *aggregate, const struct figures *figures,
                          const char *name)
{
    const struct figure *figure = figures_find(figures, name);
    if (!figure)
        return;
    if (aggregate->values.count == 0 || figure->record.quality > aggregate->record.quality)
        aggregate->record = figure->record;
    running_stats_add(&aggregate->values, figure->value);
    aggregate->low += figure->low;
    aggregate->high += figure->high;
}

static struct figure *aggregate_store(const struct meter_aggregate *aggregate,
                                      enum reduction reduction, struct figures *figures)
{
    const struct running_stats *values = &aggregate->values;
    double results[] = {[SUM] = values->mean * (double)values->count,
                        [MEAN] = values->mean,
                        [MAXIMUM] = values->max};
    struct figure *figure =
        values->count ? figures_add(figures, &aggregate->record, results[reduction]) : NULL;
    if (figure && reduction == SUM) {
        figure->low = aggregate->low;
        figure->high = aggregate->high;
    }
    return figure;
}

static const struct {
    const char *name;
    enum reduction reduction;
} aggregated[] = {
    {"cmd.wall_s", MAXIMUM},
    {"cmd.cpu_s", SUM},
    {"system.clock_mhz", MEAN},
    {"system.temp_c", MAXIMUM},
};

/* From the first rank's start to the last one's end. */
static void time_node(struct job_node *node)
{
    struct running_stats times = {0};
    for (const struct rank *rank = node->ranks; rank < node->ranks + node->rank_count; rank++) {
        if (rank->finished) {
            running_stats_add(&times, rank->end_s - figures_value(&rank->figures, "cmd.wall_s"));
            running_stats_add(&times, rank->end_s);
        }
    }
    node->longest_s = figures_value(&node->figures, "cmd.wall_s");
    if (times.count)
        figures_add_own(&node->figures, SCOPE(CMD, 0), "wall_s", "clock", times.max - times.min);
}

/* Returns the number of ranks that recorded this kind of energy. */
static size_t merge_energy(struct job_node *node, size_t kind)
{
    const struct energy_series **all_series = must(calloc(node->rank_count, sizeof *all_series));
    struct meter_record record;
    size_t count = 0;
    for (const struct rank *rank = node->ranks; rank < node->ranks + node->rank_count; rank++) {
        if (rank->series.count && rank->energy_kind == kind) {
            all_series[count++] = &rank->series;
            record = figures_find(&rank->figures, energy_meters[kind].energy)->record;
        }
    }
    if (count) {
        struct energy_point total = energy_series_union(all_series, count);
        figures_add(&node->figures, &record, total.joules);
        text_copy(record.name, sizeof record.name, energy_meters[kind].power);
        text_copy(record.unit, sizeof record.unit, unit_of_name(record.name));
        figures_add(&node->figures, &record, total.joules / total.time_s);
    }
    free(all_series);
    return count;
}

static void aggregate_node(struct job *job, struct job_node *node)
{
    for (size_t i = 0; i < LENGTH(aggregated); i++) {
        struct meter_aggregate aggregate = {0};
        for (size_t rank = 0; rank < node->rank_count; rank++)
            aggregate_add(&aggregate, &node->ranks[rank].figures, aggregated[i].name);
        aggregate_store(&aggregate, aggregated[i].reduction, &node->figures);
    }
    time_node(node);
    job_node_add_gpus(node);

    size_t metered_ranks = 0;
    for (size_t kind = 0; metered_ranks == 0 && kind < ENERGY_KINDS; kind++)
        metered_ranks = merge_energy(node, kind);
    if (metered_ranks > 0 && metered_ranks < node->finished_count)
        json_append_printf(job->warnings,
                           "%s: its energy covers only %zu of its %zu finished ranks", node->name,
                           metered_ranks, node->finished_count);
}

static void aggregate_over_nodes(struct job *job, const char *name, enum reduction reduction)
{
    struct meter_aggregate aggregate = {0};
    for (size_t i = 0; i < job->node_count; i++)
        aggregate_add(&aggregate, &job->nodes[i].figures, name);
    struct figure *figure = aggregate_store(&aggregate, reduction, &job->figures);
    size_t all = job->node_count + json_array_size(job->absent);
    if (figure && aggregate.values.count < all)
        text_format(figure->record.note, sizeof figure->record.note, "only %zu of %zu nodes",
                    aggregate.values.count, all);
}

/* A node's energy is divided among its ranks by CPU time. Each gets that as a fraction of what the
 * node used while it ran. */
static void share_energy(const struct job_node *node, double *shares)
{
    double node_cpu_s = figures_value(&node->figures, "cmd.cpu_s");
    for (const struct rank *rank = node->ranks; rank < node->ranks + node->rank_count; rank++) {
        double part = node_cpu_s > 0 ? figures_value(&rank->figures, "cmd.cpu_s") / node_cpu_s
                                     : 1 / (double)node->finished_count;
        double share = part * measured_energy_j(&node->figures) / measured_energy_j(&rank->figures);
        shares[rank->launch.rank] = fmin(isnan(share) ? part : share, 1);
    }
}

static void aggregate_regions(struct job *job)
{
    double *shares = must(calloc(job->size + 1, sizeof *shares));
    for (size_t i = 0; i < job->node_count; i++)
        share_energy(&job->nodes[i], shares);
    size_t node_ranks = 0;
    for (size_t i = 0; job->node_count > 1 && i < job->node_count; i++)
        node_ranks = MAX(node_ranks, job->nodes[i].rank_count);
    job_regions_finish(&job->regions, shares, node_ranks);
    free(shares);

    const struct region_report *sum = &job->regions.merge.sum;
    if (job->regions.unreported_ranks > 0)
        json_append_printf(job->warnings,
                           "in %zu of the ranks, a process did not report its regions",
                           job->regions.unreported_ranks);
    if (job->regions.merge.overflowed)
        json_append_printf(job->warnings, "only the first %d regions are shown", MAX_REGIONS);
    if (sum->mistakes > 0)
        json_append_printf(job->warnings, "calls that mark regions went wrong; the first: %s",
                           sum->first_mistake);
    if (*sum->uncounted_children)
        json_append_printf(job->warnings, "regions may leave out child processes: %s",
                           sum->uncounted_children);
}

void job_aggregate(struct job *job)
{
    for (size_t i = 0; i < job->node_count; i++)
        aggregate_node(job, &job->nodes[i]);
    for (size_t i = 0; i < LENGTH(aggregated); i++)
        aggregate_over_nodes(job, aggregated[i].name, aggregated[i].reduction);
    for (size_t kind = 0; kind < ENERGY_KINDS; kind++) {
        aggregate_over_nodes(job, energy_meters[kind].energy, SUM);
        aggregate_over_nodes(job, energy_meters[kind].power, SUM);
    }
    aggregate_regions(job);
    aggregate_over_nodes(job, GPU_TOTAL_ENERGY, SUM);
    aggregate_over_nodes(job, GPU_TOTAL_POWER, SUM);
}

void job_add_carbon(struct job *job, const struct carbon *carbon)
{
    for (size_t i = 0; i < job->node_count; i++)
        carbon_add_for_machine(carbon, &job->nodes[i].figures);
    aggregate_over_nodes(job, "system.carbon_estimate_g", SUM);
}
