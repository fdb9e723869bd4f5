#pragma once

#include "prony/load.h"

/* Makes SIGINT, SIGTERM and SIGHUP stop the running load, or the next one, instead of the
 * process. */
void signals_stop_loads(void);

/* Installs those handlers and runs the load. Returns the signal that stopped it, 0 if it finished,
 * or a negative errno. */
int run_until_signal(struct prony_load *load);

/* The exit status for a run that this signal, or none, has stopped. */
int exit_after_signal(int signal_number);
