#pragma once

#include "prony/load.h"

/* prony_load_run(). From now on SIGINT, SIGTERM and SIGHUP only stop a load: this one, or the next.
 * Gives the number of the signal that did, 0 at the load's own end, or a negative errno. */
int run_until_signal(struct prony_load *load);

/* What to return from main after that. */
int exit_after_signal(int signal_number);
