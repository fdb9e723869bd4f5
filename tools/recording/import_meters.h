/* What a table's columns measure: from a recording's # lines, or else from their names. */
#pragma once

#include "recording/import.h"

/* Takes in a # line, however a spreadsheet has padded or quoted it. Gives 1 if the line is one, 0
 * if not, or a negative errno. The line may be changed either way. */
int read_description(struct reader *reader, char *line);

/* Sets the unit, kind and quality of a meter that no # line described. */
void describe_by_name(struct meter_record *meter);

/* "W" of "Power (W)" or "power [W]"; false where the name does not end so. */
bool bracketed_unit(const char *name, char *unit, size_t size);
