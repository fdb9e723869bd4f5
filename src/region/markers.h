/* The markers that begin and end a region. */
#pragma once

#include "region/ledger.h"

/* For a thread that is exiting. */
void leave_all_regions(struct thread_state *thread);
