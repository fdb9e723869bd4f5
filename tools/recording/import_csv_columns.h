/* What a table's columns measure: from a recording's # lines, or else from their names and their
 * first values. */
#pragma once

#include "recording/csv_header.h"
#include "recording/csv_layout.h"
#include "recording/units.h"

struct csv_column {
    bool is_meter; /* and not a time or a key */
    struct meter_record record;
    struct parsed_unit unit;
    bool is_increment; /* each cell is what a counter gained since the row before */

    bool has_numbers;
    struct skipped_input bad_cells;
};

/* Parses one of a recording's # lines, even if a spreadsheet has padded or quoted it. Returns 1 for
 * such a line, 0 for any other, or a negative errno. The line may be modified either way. */
int read_metadata_line(struct recording_reader *reader, char *line);

/* A new array, with an item for each of the header's names. */
struct csv_column *describe_columns(struct recording_reader *reader,
                                    const struct csv_header *header, const struct csv_keys *keys,
                                    const struct csv_preview *preview);

/* Seconds in the unit of the time column; 0 where the header does not give it. */
double time_unit_of(const struct csv_header *header);
