#pragma once

#include <stdbool.h>
#include <stdio.h>

/* Prints each CPU's temperature, the one at which it throttles, and whether it does so now. */
int show_hot(FILE *stream, bool json);
