/* The beginnings and ends of regions. */
#pragma once

#include "region/ledger.h"

/* For a thread that is exiting. */
void leave_all_regions(struct tenant *tenant);
