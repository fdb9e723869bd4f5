/* The public calls that read results. The handle is the document itself. */
#include "base/error.h"
#include "base/text.h"
#include "board/naming.h"
#include "prony/region.h"
#include "region/report_json.h"
#include "region/results.h"

#include <math.h>
#include <pthread.h>
#include <string.h>

static const json_t *document(const struct prony_regions *regions)
{
    return (const json_t *)regions;
}

/* A thread that is cancelled while jansson reads its random seed would leave the others waiting. */
int prony_regions_read(struct prony_regions **regions)
{
    int cancel_state;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
    *regions = (struct prony_regions *)results_snapshot();
    pthread_setcancelstate(cancel_state, NULL);
    return *regions ? 0 : fail_no_memory();
}

void prony_regions_free(struct prony_regions *regions)
{
    json_decref((json_t *)regions);
}

const char *prony_regions_path(const struct prony_regions *regions, size_t index)
{
    const json_t *row = json_array_get(json_object_get(document(regions), "regions"), index);
    return json_string_value(json_object_get(row, "path"));
}

/* Release 1.0 did not nest the regions of other threads in the main thread's, so a path that it
 * knew may now be the end of several. Returns the next of their rows from `*index`, or NULL. */
static const json_t *next_nested_row(const json_t *results, const char *path, size_t *index)
{
    const json_t *row;
    while ((row = json_array_get(json_object_get(results, "regions"), (*index)++))) {
        const char *own = json_string_value(json_object_get(row, "path"));
        if (json_object_get(row, "threads") && strlen(own) > strlen(path) && ends_with(own, path) &&
            own[strlen(own) - strlen(path) - 1] == '/')
            break;
    }
    return row;
}

static double value_of_nested_rows(const json_t *results, const char *path, const char *meter)
{
    bool is_peak = strcmp(meter, "temp_c") == 0;
    bool is_mean = has_word("W MHz %", unit_of_name(meter));
    double sum = 0, weights = 0, peak = NAN;
    const json_t *row;
    for (size_t index = 0; (row = next_nested_row(results, path, &index));) {
        double value = results_row_value(row, meter);
        double weight = is_mean ? results_row_value(row, "wall_s") : 1;
        sum += weight * value;
        weights += weight;
        peak = fmax(peak, value);
    }
    return is_peak || weights == 0 ? peak : sum / (is_mean ? weights : 1);
}

double prony_regions_value(const struct prony_regions *regions, const char *path, const char *meter)
{
    const json_t *row = results_row(document(regions), path);
    return row ? results_row_value(row, meter)
               : value_of_nested_rows(document(regions), path, meter);
}

static uint64_t flags_of_row(const json_t *row)
{
    return (json_is_true(json_object_get(row, "brief")) ? PRONY_REGION_BRIEF : 0) |
           (json_is_true(json_object_get(row, "shared")) ? PRONY_REGION_SHARED : 0);
}

uint64_t prony_regions_flags(const struct prony_regions *regions, const char *path)
{
    const json_t *row = results_row(document(regions), path);
    if (row)
        return flags_of_row(row);
    uint64_t flags = 0;
    for (size_t index = 0; (row = next_nested_row(document(regions), path, &index));)
        flags |= flags_of_row(row);
    return flags;
}

char *prony_regions_table(const struct prony_regions *regions)
{
    return results_table(document(regions), "");
}

char *prony_regions_json(const struct prony_regions *regions)
{
    return json_dumps(document(regions), JSON_INDENT(2) | JSON_REAL_PRECISION(15));
}
