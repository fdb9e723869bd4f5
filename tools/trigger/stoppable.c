#include "trigger/stoppable.h"

#include "base/array.h"
#include "run/child.h"

#include <signal.h>

enum { SIGNAL_BASE = 128 };

static struct prony_load *volatile running;
static volatile sig_atomic_t caught;

static void stop_running(int number)
{
    caught = number;
    prony_load_stop(running);
}

int run_until_signal(struct prony_load *load)
{
    static const int signals[] = {SIGINT, SIGTERM, SIGHUP};
    struct sigaction old[LENGTH(signals)];
    running = load;
    for (size_t i = 0; i < LENGTH(signals); i++) {
        sigaction(signals[i], NULL, &old[i]);
        if (signals[i] != SIGHUP || old[i].sa_handler != SIG_IGN) /* nohup */
            sigaction(signals[i], &(struct sigaction){.sa_handler = stop_running}, NULL);
    }
    int status = prony_load_run(load);
    for (size_t i = 0; i < LENGTH(signals); i++)
        sigaction(signals[i], &old[i], NULL);
    return status < 0 ? status : caught;
}

int exit_after_signal(int signal_number)
{
    return exit_like(signal_number ? SIGNAL_BASE + signal_number : 0, signal_number);
}
