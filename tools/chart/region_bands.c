#include "chart/region_bands.h"

#include "recording/reader.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>

enum { MAX_BANDED_REGIONS = 256, MAX_BANDS = 5000 };

/* A long span comes in pieces, whose rounded times meet to within this. */
#define PIECE_GAP_S 2e-6

struct banded_region {
    char *path;
    int depth;
    bool is_estimate;
};

struct region_band {
    size_t region;
    double from_s, to_s, wall_s, cpu_s, joules;
};

void region_bands_free(struct region_bands *bands)
{
    for (size_t i = 0; i < bands->region_count; i++)
        free(bands->regions[i].path);
    free(bands->regions);
    free(bands->bands);
    json_decref(bands->indices);
}

static int compare_bands(const void *a, const void *b)
{
    const struct region_band *left = a, *right = b;
    if (left->region != right->region)
        return left->region < right->region ? -1 : 1;
    return (left->from_s > right->from_s) - (left->from_s < right->from_s);
}

/* Bands overlap where several processes were in the region. Each was then given the same wall time,
 * and a sensor's same joules. */
static void join(struct region_band *band, const struct region_band *later, bool is_estimate)
{
    double new_share = 1;
    if (later->from_s + PIECE_GAP_S < band->to_s)
        new_share = fmax(0, (later->to_s - band->to_s) / (later->to_s - later->from_s));
    band->to_s = fmax(band->to_s, later->to_s);
    band->wall_s += new_share * later->wall_s;
    band->cpu_s += later->cpu_s;
    band->joules += (is_estimate ? 1 : new_share) * later->joules;
}

static void join_neighbours(struct region_bands *bands)
{
    struct region_band *last = bands->bands;
    for (const struct region_band *next = last + 1; next < bands->bands + bands->count; next++) {
        if (next->region == last->region && next->from_s - last->to_s <= bands->join_s)
            join(last, next, bands->regions[last->region].is_estimate);
        else
            *++last = *next;
    }
    bands->count = (size_t)(last + 1 - bands->bands);
}

void region_bands_flush(struct region_bands *bands)
{
    if (bands->count == 0)
        return;
    qsort(bands->bands, bands->count, sizeof *bands->bands, compare_bands);
    bands->join_s = fmax(bands->join_s, PIECE_GAP_S);
    for (join_neighbours(bands); bands->count > MAX_BANDS; join_neighbours(bands))
        bands->join_s *= 2;
}

bool region_bands_add(struct region_bands *bands, const struct recorded_span *span)
{
    if (bands->region_count == MAX_BANDED_REGIONS && !json_object_get(bands->indices, span->path))
        return false;
    size_t region = ordinal_of(&bands->indices, span->path);
    if (region == bands->region_count)
        *PUSH(bands->regions, bands->region_count) =
            (struct banded_region){must(strdup(span->path)), span->depth};
    bands->regions[region].is_estimate |= span->is_estimate;
    *PUSH(bands->bands, bands->count) = (struct region_band){
        region, span->from_s, span->to_s, span->wall_s, span->cpu_s, span->joules};
    if (bands->count == 2 * (size_t)MAX_BANDS)
        region_bands_flush(bands);
    return true;
}

static json_t *to_millionths(double value)
{
    return json_quantity(round(value * 1e6) / 1e6);
}

static json_t *region_to_json(const struct banded_region *region, const struct region_band *bands,
                              size_t count)
{
    json_t *list = must(json_array());
    struct region_band total = {0};
    for (const struct region_band *band = bands; band < bands + count; band++) {
        json_array_append_new(list,
                              json_pack("[ooooo]", to_millionths(band->from_s),
                                        to_millionths(band->to_s), to_millionths(band->wall_s),
                                        to_millionths(band->cpu_s), to_millionths(band->joules)));
        total.wall_s += band->wall_s;
        total.cpu_s += band->cpu_s;
        total.joules += band->joules;
    }
    return must(json_pack("{so si ss so so so so}", "path", json_text(region->path), "depth",
                          region->depth, "quality", region->is_estimate ? "estimated" : "measured",
                          "wall_s", to_millionths(total.wall_s), "cpu_s",
                          to_millionths(total.cpu_s), "energy_j", to_millionths(total.joules),
                          "bands", list));
}

json_t *region_bands_to_json(const struct region_bands *bands)
{
    json_t *regions = must(json_array());
    for (size_t first = 0, end = 0; first < bands->count; first = end) {
        size_t region = bands->bands[first].region;
        while (end < bands->count && bands->bands[end].region == region)
            end++;
        json_array_append_new(
            regions, region_to_json(&bands->regions[region], bands->bands + first, end - first));
    }
    return regions;
}
