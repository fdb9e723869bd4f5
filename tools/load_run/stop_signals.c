#include "load_run/stop_signals.h"

#include "process/child.h"

#include <signal.h>

static struct prony_load *volatile running;
static volatile sig_atomic_t caught;

static void stop_running(int number)
{
    caught = number;
    if (running)
        prony_load_stop(running);
}

void signals_stop_loads(void)
{
    struct sigaction stop = {.sa_handler = stop_running}, hangup;
    sigaction(SIGINT, &stop, NULL);
    sigaction(SIGTERM, &stop, NULL);
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN) /* nohup */
        sigaction(SIGHUP, &stop, NULL);
}

int run_until_signal(struct prony_load *load)
{
    running = load;
    signals_stop_loads();
    if (caught)
        prony_load_stop(load);

    int status = prony_load_run(load);
    running = NULL;
    return status < 0 ? status : caught;
}

int exit_after_signal(int signal_number)
{
    return exit_like(signal_number ? EXIT_SIGNAL_BASE + signal_number : 0, signal_number);
}
