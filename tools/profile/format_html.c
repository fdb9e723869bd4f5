/* The flame graph: the page built from web/flame, with the data that its types.d.ts describes. */
#include "base/clock.h"
#include "output/html_page.h"
#include "profile/formats.h"
#include "profile/ranking.h"
#include "symbols/demangle.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

EMBED_PAGE(flame_page);

static json_t *weights_of(const struct profile *profile)
{
    json_t *list = must(json_array());
    for (enum weight weight = 0; weight < WEIGHT_COUNT; weight++) {
        const struct weight_kind *kind = &weight_kinds[weight];
        char *remark = weight_remark(profile, weight);
        json_array_append_new(
            list, json_pack("{s:s, s:s, s:s, s:s, s:b, s:o}", "name", kind->name, "title",
                            kind->title, "unit", kind->unit, "mark", kind->mark, "known",
                            profile_has_weight(profile, weight), "remark", json_text(remark)));
        free(remark);
    }
    return list;
}

/* Paths are deduplicated, since many functions share one. */
struct path_table {
    json_t *list;
    struct hash_index index;
};

static int path_number(struct path_table *paths, const char *path)
{
    uint32_t *number = hash_index_at(&paths->index, hash_text(0, path), 0);
    if (*number == NONE) {
        *number = (uint32_t)json_array_size(paths->list);
        json_array_append_new(paths->list, json_text(path ? path : ""));
    }
    return (int)*number;
}

/* The characters before the function's own name, which are the first to go in a narrow frame. */
static int scope_length(const char *name)
{
    int length = 0;
    for (size_t i = own_name(name).start; i-- > 0;)
        length += (name[i] & 0xc0) != 0x80;
    return length;
}

static json_t *functions_of(const struct call_tree *calls, struct path_table *paths)
{
    json_t *list = must(json_array());
    for (size_t i = 0; i < calls->function_count; i++) {
        const struct function *function = &calls->functions[i];
        int object = path_number(paths, function->object);
        char *brief = short_name(function->name);
        json_t *entry = json_pack("[o, i, i, i]", json_text(function->name), object,
                                  path_number(paths, function->file), scope_length(brief));
        if (strcmp(brief, function->name) != 0)
            json_array_append_new(entry, json_text(brief));
        json_array_append_new(list, entry);
        free(brief);
    }
    return list;
}

/* What the terminal's table says of each function, so that the page cannot differ from it. */
static json_t *ranking_of(const struct profile *profile)
{
    json_t *list = must(json_array());
    struct ranking ranking = rank_functions(profile);
    for (const struct ranking_row *row = ranking.rows; row < ranking.rows + ranking.count; row++) {
        json_t *entry =
            json_pack("[i, i]", (int)(row->function - profile->calls.functions), (int)row->line);
        if (profile->baseline) {
            json_array_append_new(entry, json_real(row->baseline_s));
            json_array_append_new(entry, json_real(row->self[WEIGHT_TIME] - row->baseline_s));
        }
        json_array_append_new(list, entry);
    }
    free(ranking.rows);
    return list;
}

/* One string, because the file is rewritten often and JSON values cost ten times as much. */
static json_t *nodes_of(const struct profile *profile)
{
    const struct call_tree *calls = &profile->calls;
    char *text;
    size_t size;
    FILE *stream = must(open_memstream(&text, &size));
    for (uint32_t i = 0; i < calls->node_count; i++) {
        const struct call_node *node = &calls->nodes[i];
        const struct source_location *location = &calls->locations[node->location];
        fprintf(stream, "%u %u %d", node->parent == NONE ? 0 : i - node->parent, location->function,
                location->inlined_into != NONE);
        for (enum weight weight = 0;
             node_weight(profile, i, WEIGHT_TIME) > 0 && weight < WEIGHT_COUNT; weight++)
            fprintf(stream, " %lld", llround(node_weight(profile, i, weight) * 1e6));
        fputc(',', stream);
    }
    fclose(stream);
    json_t *nodes = json_stringn_nocheck(text, size);
    free(text);
    return nodes;
}

int profile_write_html(FILE *stream, const struct profile *profile)
{
    struct path_table paths = {.list = must(json_array())};
    json_t *data = must(json_pack(
        "{so sb so sI sf so so si sb so so so so}", "subject", json_text(profile->subject),
        "isCommand", profile->is_command && profile->follows_tree, "machine",
        json_text(profile->machine), "unixSeconds", (json_int_t)(profile->unix_ns / SECOND),
        "seconds", seconds_of(profile->wall_ns), "warnings", profile_warnings(profile), "weights",
        weights_of(profile), "chosen", (int)profile->weight, "hasBaseline",
        profile->baseline != NULL, "functions", functions_of(&profile->calls, &paths), "paths",
        paths.list, "ranking", ranking_of(profile), "nodes", nodes_of(profile)));
    hash_index_free(&paths.index);
    html_page_write(stream, flame_page, data);
    return 0;
}
