/* The periods in which a command's regions ran, joined until few enough remain for a page. */
#pragma once

#include "recording/region_row.h"

#include <jansson.h>

/* What a band takes of a page, at most. */
enum { BYTES_PER_BAND = 56 };

/* Start it zeroed. */
struct region_bands {
    json_t *indices; /* of the regions, by path */
    struct banded_region *regions;
    size_t region_count;
    struct region_band *bands;
    size_t count;
    double join_s; /* bands of one region are joined across a gap of up to this */
};

void region_bands_free(struct region_bands *bands);

/* Returns false for a new path beyond the limit. */
bool region_bands_add(struct region_bands *bands, const struct recorded_span *span);

/* Call before the next, which gives each region with its totals and bands. */
void region_bands_flush(struct region_bands *bands);
json_t *region_bands_to_json(const struct region_bands *bands);
