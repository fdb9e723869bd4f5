#pragma once

#include "throttle/choices.h"

/* Fills in each region's function, file and line, as far as its program's file tells. */
void name_regions(struct choices *choices);
