#include "job/totals.h"

#include "base/statistics.h"
#include "base/text.h"
#include "output/json_file.h"
#include "util/alloc.h"

#include <stdlib.h>

enum rule { SUM, MEAN, MOST };

/* Figures of one name, gathered from ranks or from nodes. */
struct pool {
    struct meter_record record;
    struct running_stats values;
    double low, high;
};

static void pool_add(struct pool *pool, const struct figures *figures, const char *name)
{
    const struct figure *figure = figures_find(figures, name);
    if (!figure)
        return;
    if (pool->values.count == 0 || figure->record.quality > pool->record.quality)
        pool->record = figure->record;
    running_stats_add(&pool->values, figure->value);
    pool->low += figure->low;
    pool->high += figure->high;
}

static struct figure *pool_give(const struct pool *pool, enum rule rule, struct figures *figures)
{
    const struct running_stats *values = &pool->values;
    double results[] = {
        [SUM] = values->mean * (double)values->count, [MEAN] = values->mean, [MOST] = values->max};
    struct figure *figure =
        values->count ? figures_add(figures, &pool->record, results[rule]) : NULL;
    if (figure && rule == SUM) {
        figure->low = pool->low;
        figure->high = pool->high;
    }
    return figure;
}

static const struct {
    const char *name;
    enum rule rule;
} pooled[] = {
    {"cmd.wall_s", MOST},
    {"cmd.cpu_s", SUM},
    {"system.clock_mhz", MEAN},
    {"system.temp_c", MOST},
};

/* From the first rank's start to the last one's end. */
static void time_node(struct node *node)
{
    struct running_stats edges = {0};
    for (const struct rank *rank = node->ranks; rank < node->ranks + node->rank_count; rank++) {
        if (rank->finished) {
            running_stats_add(&edges, rank->end_s - figures_value(&rank->figures, "cmd.wall_s"));
            running_stats_add(&edges, rank->end_s);
        }
    }
    node->longest_s = figures_value(&node->figures, "cmd.wall_s");
    if (edges.count)
        figures_add_own(&node->figures, SCOPE(CMD, 0), "wall_s", "clock", edges.max - edges.min);
}

/* Gives how many ranks told of this kind. */
static size_t join_energy(struct node *node, size_t kind)
{
    const struct energy_series **trails = must(calloc(node->rank_count, sizeof *trails));
    struct meter_record record;
    size_t count = 0;
    for (const struct rank *rank = node->ranks; rank < node->ranks + node->rank_count; rank++) {
        if (rank->trail.count && rank->energy_kind == kind) {
            trails[count++] = &rank->trail;
            record = figures_find(&rank->figures, energy_kinds[kind].energy)->record;
        }
    }
    if (count) {
        struct energy_point total = energy_series_union(trails, count);
        figures_add(&node->figures, &record, total.joules);
        text_copy(record.name, sizeof record.name, energy_kinds[kind].power);
        text_copy(record.unit, sizeof record.unit, unit_of_name(record.name));
        figures_add(&node->figures, &record, total.joules / total.time_s);
    }
    free(trails);
    return count;
}

static void add_up_node(struct job *job, struct node *node)
{
    for (size_t i = 0; i < LENGTH(pooled); i++) {
        struct pool pool = {0};
        for (size_t rank = 0; rank < node->rank_count; rank++)
            pool_add(&pool, &node->ranks[rank].figures, pooled[i].name);
        pool_give(&pool, pooled[i].rule, &node->figures);
    }
    time_node(node);

    size_t told = 0;
    for (size_t kind = 0; told == 0 && kind < ENERGY_KINDS; kind++)
        told = join_energy(node, kind);
    if (told > 0 && told < node->finished_count)
        json_append_text(job->warnings,
                         text_new("%s: its energy covers only %zu of its %zu finished ranks",
                                  node->name, told, node->finished_count));
}

static void add_up_nodes(struct job *job, const char *name, enum rule rule)
{
    struct pool pool = {0};
    for (size_t i = 0; i < job->node_count; i++)
        pool_add(&pool, &job->nodes[i].figures, name);
    struct figure *figure = pool_give(&pool, rule, &job->figures);
    size_t all = job->node_count + json_array_size(job->absent);
    if (figure && pool.values.count < all)
        text_format(figure->record.note, sizeof figure->record.note, "only %zu of %zu nodes",
                    pool.values.count, all);
}

void add_up(struct job *job)
{
    for (size_t i = 0; i < job->node_count; i++)
        add_up_node(job, &job->nodes[i]);
    for (size_t i = 0; i < LENGTH(pooled); i++)
        add_up_nodes(job, pooled[i].name, pooled[i].rule);
    for (size_t kind = 0; kind < ENERGY_KINDS; kind++) {
        add_up_nodes(job, energy_kinds[kind].energy, SUM);
        add_up_nodes(job, energy_kinds[kind].power, SUM);
    }
}
