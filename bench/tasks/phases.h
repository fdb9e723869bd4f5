/* Times rounds of one kernel, or of several in turn, and checks their answers. */
#pragma once

#include <stdbool.h>

/* Names with commas between. False, after listing the kernels, where one is unknown. */
bool choose_phases(char *names);

void prepare_phases(void *context);

/* Prints each kernel's name, wall seconds and CPU seconds. */
void run_phases(void *context, long rounds);

bool answers_are_right(void);
