#include "profile/ranking.h"

#include "profile/baseline.h"
#include "util/alloc.h"

#include <stdlib.h>

/* A function that is in a stack several times counts once. */
static void add_weights(const struct profile *profile, struct ranked *rows)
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

static void find_hottest_lines(const struct call_tree *calls, struct ranked *rows)
{
    struct hash_index by_line = {0};
    uint32_t *most = must(calloc(calls->function_count + 1, sizeof *most));
    for (const struct node *node = calls->nodes; node < calls->nodes + calls->node_count; node++) {
        const struct place *place = &calls->places[node->place];
        uint32_t *samples = hash_index_at(&by_line, place->function, place->line);
        *samples = (*samples == NONE ? 0 : *samples) + (uint32_t)node->samples;
        if (place->line && *samples > most[place->function]) {
            most[place->function] = *samples;
            rows[place->function].line = place->line;
        }
    }
    free(most);
    hash_index_free(&by_line);
}

static int heavier_first(const void *left, const void *right, void *weight)
{
    const struct ranked *a = left, *b = right;
    enum weight chosen = *(enum weight *)weight;
    double lead = a->self[chosen] - b->self[chosen];
    lead = lead != 0 ? lead : a->self[WEIGHT_TIME] - b->self[WEIGHT_TIME];
    lead = lead != 0 ? lead : a->total[chosen] - b->total[chosen];
    return (lead < 0) - (lead > 0);
}

static int most_slowed_first(const void *left, const void *right, void *unused)
{
    (void)unused;
    const struct ranked *a = left, *b = right;
    double lead = (a->self[WEIGHT_TIME] - a->baseline_s) - (b->self[WEIGHT_TIME] - b->baseline_s);
    return (lead < 0) - (lead > 0);
}

struct ranking rank_functions(const struct profile *profile)
{
    const struct call_tree *calls = &profile->calls;
    struct ranking ranking = {
        .rows = must(calloc(calls->function_count + 1, sizeof *ranking.rows)),
        .weight = profile_knows(profile, profile->weight) ? profile->weight : WEIGHT_TIME,
    };
    add_weights(profile, ranking.rows);
    find_hottest_lines(calls, ranking.rows);

    /* A process is no function, and neither is [incomplete]; but [kernel] has time of its own. */
    for (size_t i = 0; i < calls->function_count; i++) {
        struct ranked row = ranking.rows[i];
        row.function = &calls->functions[i];
        row.baseline_s = baseline_cpu_s(profile->baseline, row.function);
        if (row.function->object ? row.total[WEIGHT_TIME] > 0 : row.self[WEIGHT_TIME] > 0)
            ranking.rows[ranking.count++] = row;
    }
    qsort_r(ranking.rows, ranking.count, sizeof *ranking.rows,
            profile->baseline ? most_slowed_first : heavier_first, &ranking.weight);
    return ranking;
}
