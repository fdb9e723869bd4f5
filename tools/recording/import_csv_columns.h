/* What a table's columns measure: from a recording's # lines, or else from their names. */
#pragma once

#include "recording/reader.h"

/* Parses a # line, even if a spreadsheet has padded or quoted it. Returns 1 for such a line, 0 for
 * any other, or a negative errno. The line may be modified either way. */
int read_metadata_line(struct recording_reader *reader, char *line);

/* Sets the unit, kind and quality of a meter that no # line described. */
void infer_meter_from_name(struct meter_record *meter);

/* "W" of "Power (W)" or "power [W]"; false where the name does not end so. */
bool bracketed_unit(const char *name, char *unit, size_t size);
