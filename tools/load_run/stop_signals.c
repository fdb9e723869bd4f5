#include "load_run/stop_signals.h"

#include "process/signals.h"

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
    sigset_t stops = stop_signals();
    for (int number = 1; number < NSIG; number++)
        if (sigismember(&stops, number) > 0)
            sigaction(number, &(struct sigaction){.sa_handler = stop_running}, NULL);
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
