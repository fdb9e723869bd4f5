#include "recording/region_row.h"

#include "region/report.h"

#include <math.h>
#include <string.h>

enum region_cell {
    CELL_START = 1,
    CELL_END,
    CELL_PID,
    CELL_DEPTH,
    CELL_PATH,
    CELL_WALL,
    CELL_CPU,
    CELL_ENERGY,
    CELL_QUALITY
};

static double number_at(const struct cells *cells, enum region_cell index, char decimal_mark)
{
    double value;
    const char *rest = cell_number(cell_at(cells, index), decimal_mark, &value);
    return rest && !*rest && fabs(value) < 1e15 ? value : NAN;
}

bool region_row_parse(const struct cells *cells, char decimal_mark, struct recorded_span *span)
{
    const char *path = cell_at(cells, CELL_PATH);
    bool is_guarded = path[0] == '\'' && path[1] && strchr("=+-@", path[1]); /* from spreadsheets */
    double depth = number_at(cells, CELL_DEPTH, decimal_mark);
    if (!*path || !(depth >= 0 && depth < MAX_REGION_DEPTH))
        return false;
    *span = (struct recorded_span){
        .path = path + is_guarded,
        .depth = (int)depth,
        .from_s = number_at(cells, CELL_START, decimal_mark),
        .to_s = number_at(cells, CELL_END, decimal_mark),
        .wall_s = number_at(cells, CELL_WALL, decimal_mark),
        .cpu_s = number_at(cells, CELL_CPU, decimal_mark),
        .joules = number_at(cells, CELL_ENERGY, decimal_mark),
        .is_estimate = strcmp(cell_at(cells, CELL_QUALITY), "estimated") == 0,
    };
    return span->from_s <= span->to_s && span->wall_s >= 0 && span->cpu_s >= 0;
}
