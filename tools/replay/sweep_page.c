/* The page built from web/efficiency, with the data that its types.d.ts describes. */
#include "replay/sweep_report.h"

#include "output/html_page.h"
#include "util/alloc.h"

EMBED_PAGE(efficiency_page);

void sweep_write_page(FILE *stream, const struct sweep *sweep)
{
    json_t *levels = must(json_array());
    for (const struct level_report *level = sweep->levels;
         level < sweep->levels + sweep->level_count; level++)
        json_array_append_new(
            levels, json_pack("{sf sb so so so so}", "percent", level->level_pct, "reached",
                              level->reached, "rate", json_quantity(level->work / level->seconds),
                              "power", figure_to_json(level->power), "energy",
                              figure_to_json(level->energy_per_work), "powerError",
                              json_quantity(level->power_error_pct)));
    html_page_write(
        stream, efficiency_page,
        must(json_pack("{so so so so sO}", "profile", json_text(sweep->path), "machine",
                       json_text(sweep->machine), "workUnit", json_text(sweep->work_unit), "levels",
                       levels, "warnings", sweep->warnings)));
}
