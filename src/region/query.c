/* The public calls that read results. The handle is the document itself. */
#include "base/error.h"
#include "prony/region.h"
#include "region/report_json.h"
#include "region/results.h"

#include <pthread.h>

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

double prony_regions_value(const struct prony_regions *regions, const char *path, const char *meter)
{
    return results_row_value(results_row(document(regions), path), meter);
}

uint64_t prony_regions_flags(const struct prony_regions *regions, const char *path)
{
    const json_t *row = results_row(document(regions), path);
    return (json_is_true(json_object_get(row, "brief")) ? PRONY_REGION_BRIEF : 0) |
           (json_is_true(json_object_get(row, "shared")) ? PRONY_REGION_SHARED : 0);
}

char *prony_regions_table(const struct prony_regions *regions)
{
    return results_table(document(regions), "");
}

char *prony_regions_json(const struct prony_regions *regions)
{
    return json_dumps(document(regions), JSON_INDENT(2) | JSON_REAL_PRECISION(15));
}
