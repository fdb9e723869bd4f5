#include "profile/ranking.h"

#include "profile/baseline.h"
#include "util/alloc.h"

#include <stdlib.h>

/* A recursive function counts once for each stack. */
static void add_weights(const struct profile *profile, struct ranking_row *rows)
{
    const struct call_tree *calls = &profile->calls;
    uint32_t *counted_for = must(calloc(calls->function_count + 1, sizeof *counted_for));
    for (uint32_t leaf = 0; leaf < calls->node_count; leaf++) {
        double weights[WEIGHT_COUNT];
        for (enum weight weight = 0; weight < WEIGHT_COUNT; weight++) {
            weights[weight] = node_weight(profile, leaf, weight);
            rows[function_at(calls, leaf)].self[weight] += weights[weight];
        }
        for (uint32_t node = leaf; weights[WEIGHT_TIME] > 0 && node != NONE;
             node = calls->nodes[node].parent) {
            uint32_t function = function_at(calls, node);
            for (size_t i = 0; counted_for[function] != leaf + 1 && i < WEIGHT_COUNT; i++)
                rows[function].total[i] += weights[i];
            counted_for[function] = leaf + 1;
        }
    }
    free(counted_for);
}

static void find_hottest_lines(const struct call_tree *calls, struct ranking_row *rows)
{
    struct hash_index by_line = {0};
    uint32_t *max_samples = must(calloc(calls->function_count + 1, sizeof *max_samples));
    for (const struct call_node *node = calls->nodes; node < calls->nodes + calls->node_count;
         node++) {
        const struct source_location *place = &calls->places[node->place];
        uint32_t *samples = hash_index_at(&by_line, place->function, place->line);
        *samples = (*samples == NONE ? 0 : *samples) + (uint32_t)node->samples;
        if (place->line && *samples > max_samples[place->function]) {
            max_samples[place->function] = *samples;
            rows[place->function].line = place->line;
        }
    }
    free(max_samples);
    hash_index_free(&by_line);
}

static int by_weight(const void *left, const void *right, void *weight)
{
    const struct ranking_row *a = left, *b = right;
    enum weight chosen = *(enum weight *)weight;
    double difference = a->self[chosen] - b->self[chosen];
    difference = difference != 0 ? difference : a->self[WEIGHT_TIME] - b->self[WEIGHT_TIME];
    difference = difference != 0 ? difference : a->total[chosen] - b->total[chosen];
    return (difference < 0) - (difference > 0);
}

static int by_time_added(const void *left, const void *right, void *unused)
{
    (void)unused;
    const struct ranking_row *a = left, *b = right;
    double difference =
        (a->self[WEIGHT_TIME] - a->baseline_s) - (b->self[WEIGHT_TIME] - b->baseline_s);
    return (difference < 0) - (difference > 0);
}

struct ranking rank_functions(const struct profile *profile)
{
    const struct call_tree *calls = &profile->calls;
    struct ranking ranking = {
        .rows = must(calloc(calls->function_count + 1, sizeof *ranking.rows)),
        .weight = profile_has_weight(profile, profile->weight) ? profile->weight : WEIGHT_TIME,
    };
    add_weights(profile, ranking.rows);
    find_hottest_lines(calls, ranking.rows);

    /* Process names and [incomplete] have no self time and are left out, but [kernel] stays. */
    for (size_t i = 0; i < calls->function_count; i++) {
        struct ranking_row row = ranking.rows[i];
        row.function = &calls->functions[i];
        row.baseline_s = baseline_cpu_s(profile->baseline, row.function);
        if (row.function->object ? row.total[WEIGHT_TIME] > 0 : row.self[WEIGHT_TIME] > 0)
            ranking.rows[ranking.count++] = row;
    }
    qsort_r(ranking.rows, ranking.count, sizeof *ranking.rows,
            profile->baseline ? by_time_added : by_weight, &ranking.weight);
    return ranking;
}
