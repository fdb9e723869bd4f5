/* A recording's `# region` row: one period in which a region of the command was open. */
#pragma once

#include "recording/reader_cells.h"

#define REGION_ROW_KEY "# region"

struct recorded_span {
    const char *path;
    int depth;
    double from_s, to_s, wall_s, cpu_s;
    double joules; /* NAN if unknown */
    bool is_estimate;
};

/* Returns false for a damaged row. The path points into the cells. */
bool region_row_parse(const struct cells *cells, char decimal_mark, struct recorded_span *span);
