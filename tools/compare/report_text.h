#pragma once

#include "compare/comparison.h"

/* The report that people read. */
void comparison_print(FILE *stream, const struct comparison *comparison);
