#pragma once

#include "prony/load.h"

/* From now on SIGINT, SIGTERM and SIGHUP only stop a load: the one that runs, or the next. */
void signals_stop_loads(void);

/* That, and prony_load_run(). Gives the number of the signal that stopped it, 0 at the load's own
 * end, or a negative errno. */
int run_until_signal(struct prony_load *load);

/* What to return from main after that. */
int exit_after_signal(int signal_number);
