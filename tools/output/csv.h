#pragma once

#include <stddef.h>
#include <stdio.h>

/* Writes a cell that stays on one line, and that a spreadsheet does not evaluate as a formula.
 * Text beyond `max_bytes` is replaced by "...". */
void csv_write_text(FILE *stream, const char *given, size_t max_bytes);
