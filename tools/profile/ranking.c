#include "profile/ranking.h"

#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

const struct json_format profile_document = {"prony-profile", 1, "a profile in JSON"};

/* The object's directory is left out, so that two builds of one program match. */
static char *key_of(const char *name, const char *object)
{
    return text_new("%s\n%s", name, object ? basename(object) : "");
}

static int add_function(json_t *baseline, const json_t *function)
{
    const json_t *name, *self, *cpu_s;
    if (!(name = json_member(function, "functions[]", "name", KIND_TEXT)) ||
        !(self = json_member(function, "functions[]", "self", KIND_OBJECT)) ||
        !(cpu_s = json_member(self, "functions[].self", "cpu_s", KIND_NUMBER)))
        return -EBADMSG;
    char *key =
        key_of(json_string_value(name), json_string_value(json_object_get(function, "object")));
    double before_s = json_number_value(json_object_get(baseline, key));
    json_object_set_new(baseline, key, json_real(before_s + json_number_value(cpu_s)));
    free(key);
    return 0;
}

int baseline_load(const char *path, json_t **baseline)
{
    json_t *document;
    int status = json_load(path, &profile_document, &document);
    if (status < 0)
        return status;

    *baseline = must(json_object());
    const json_t *functions = json_member(document, "", "functions", KIND_LIST);
    status = functions ? 0 : -EBADMSG;
    for (size_t i = 0; status == 0 && i < json_array_size(functions); i++)
        status = add_function(*baseline, json_array_get(functions, i));
    json_decref(document);
    return status < 0 ? fail(status, "%s: %s", path, error_text()) : 0;
}

/* A function's self time in the baseline; 0 if it had no samples. */
static double baseline_cpu_s(const json_t *baseline, const struct function *function)
{
    char *key = key_of(function->name, function->object);
    double cpu_s = json_number_value(json_object_get(baseline, key));
    free(key);
    return cpu_s;
}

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
        const struct source_location *location = &calls->locations[node->location];
        uint32_t *samples = hash_index_at(&by_line, location->function, location->line);
        *samples = (*samples == NONE ? 0 : *samples) + (uint32_t)node->samples;
        if (location->line && *samples > max_samples[location->function]) {
            max_samples[location->function] = *samples;
            rows[location->function].line = location->line;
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
