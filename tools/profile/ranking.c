#include "profile/ranking.h"

#include "base/text.h"
#include "util/alloc.h"

#include <math.h>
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

int baseline_load(const char *path, struct profile_baseline *baseline)
{
    json_t *document;
    int status = json_load(path, &profile_document, &document);
    if (status < 0)
        return status;

    *baseline =
        (struct profile_baseline){must(json_object()), !json_object_get(document, "threads")};
    const json_t *functions = json_member(document, "", "functions", KIND_LIST);
    status = functions ? 0 : -EBADMSG;
    for (size_t i = 0; status == 0 && i < json_array_size(functions); i++)
        status = add_function(baseline->self_s, json_array_get(functions, i));
    json_decref(document);
    return status < 0 ? fail(status, "%s: %s", path, error_text()) : 0;
}

/* A function's self time in the baseline; 0 if it had no samples. */
static double baseline_cpu_s(const struct profile_baseline *baseline,
                             const struct function *function)
{
    char *key = key_of(function->name, function->object);
    double cpu_s = baseline ? json_number_value(json_object_get(baseline->self_s, key)) : 0;
    free(key);
    return cpu_s;
}

static bool is_label(const struct call_tree *calls, uint32_t node, const char *name)
{
    const struct function *function = &calls->functions[function_at(calls, node)];
    return !function->object && strcmp(function->name, name) == 0;
}

/* The node that a baseline from release 1.0 has in place of this leaf, or NONE. */
static uint32_t leaf_as_in_1_0(const struct call_tree *calls, uint32_t leaf)
{
    for (uint32_t node = leaf; node != NONE; node = calls->nodes[node].parent)
        if (is_label(calls, node, KERNEL_LABEL))
            return node;
    return is_label(calls, leaf, UNSAMPLED) || is_label(calls, leaf, UNSAMPLED_KERNEL) ? NONE
                                                                                       : leaf;
}

/* Older clang does not name a region's body after its function, so that function stands for it. */
static uint32_t region_function(const struct call_tree *calls, uint32_t node)
{
    static const char *const anonymous[] = {".omp_outlined*", "__kmp*", "[[]lib*omp*", NULL};
    while (calls->nodes[node].parent != NONE &&
           matches_globs(anonymous, calls->functions[function_at(calls, node)].name))
        node = calls->nodes[node].parent;
    return function_at(calls, node);
}

/* A recursive function counts once for each stack. `last_stacks` has the last that it was in. */
static void add_stack(const struct profile *profile, uint32_t stack, uint32_t leaf,
                      struct ranking_row *rows, uint32_t *last_stacks)
{
    const struct call_tree *calls = &profile->calls;
    const struct stack_weights *weights = &profile->weights[stack];
    struct ranking_row *own = &rows[function_at(calls, leaf)];
    for (size_t i = 0; i < WEIGHT_COUNT; i++)
        own->self[i] += weights->of[i];
    for (size_t i = 0; i < CONTENTION_CAUSES; i++)
        own->by_cause[i] += weights->by_cause[i];
    if (is_label(calls, leaf, OPENMP_WAIT) && calls->nodes[leaf].parent != NONE)
        rows[region_function(calls, calls->nodes[leaf].parent)].openmp_wait_s +=
            weights->of[WEIGHT_TIME];

    bool found_python = false;
    for (uint32_t node = leaf; node != NONE; node = calls->nodes[node].parent) {
        uint32_t function = function_at(calls, node);
        for (size_t i = 0; last_stacks[function] != stack + 1 && i < WEIGHT_COUNT; i++)
            rows[function].total[i] += weights->of[i];
        last_stacks[function] = stack + 1;
        if (!found_python &&
            (found_python = starts_with(calls->functions[function].name, PYTHON_PREFIX)))
            rows[function].interpreting_s += weights->of[WEIGHT_TIME];
    }
}

static void add_weights(const struct profile *profile, struct ranking_row *rows)
{
    const struct call_tree *calls = &profile->calls;
    uint32_t *last_stacks = must(calloc(calls->function_count + 1, sizeof *last_stacks));
    bool as_in_1_0 = profile->baseline && profile->baseline->is_from_1_0;
    for (uint32_t node = 0; node < calls->node_count; node++) {
        uint32_t leaf = as_in_1_0 ? leaf_as_in_1_0(calls, node) : node;
        if (leaf != NONE && node_weight(profile, node, WEIGHT_TIME) > 0)
            add_stack(profile, node, leaf, rows, last_stacks);
    }
    free(last_stacks);
}

static void find_hottest_lines(const struct profile *profile, struct ranking_row *rows)
{
    const struct call_tree *calls = &profile->calls;
    struct hash_index by_line = {0};
    uint32_t *max_samples = must(calloc(calls->function_count + 1, sizeof *max_samples));
    for (uint32_t node = 0; node < calls->node_count; node++) {
        const struct source_location *location = &calls->locations[calls->nodes[node].location];
        uint32_t *samples = hash_index_at(&by_line, location->function, location->line);
        *samples = (*samples == NONE ? 0 : *samples) +
                   (uint32_t)lround(node_weight(profile, node, WEIGHT_TIME) / profile->sample_s);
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
    find_hottest_lines(profile, ranking.rows);

    /* Process names and [incomplete] have no self time and are left out, but [kernel] stays. */
    for (size_t i = 0; i < calls->function_count; i++) {
        struct ranking_row row = ranking.rows[i];
        row.function = &calls->functions[i];
        row.baseline_s = baseline_cpu_s(profile->baseline, row.function);
        bool is_code = row.function->object || strcmp(row.function->name, KERNEL_LABEL) == 0;
        if (is_code ? row.total[WEIGHT_TIME] > 0 : row.self[WEIGHT_TIME] > 0)
            ranking.rows[ranking.count++] = row;
    }
    qsort_r(ranking.rows, ranking.count, sizeof *ranking.rows,
            profile->baseline ? by_time_added : by_weight, &ranking.weight);
    return ranking;
}
