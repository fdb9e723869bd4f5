/* The lines are RCRToolkit's, word for word, since scripts look for them. */
#include "prony/energystat.h"

#include "base/c_locale.h"
#include "base/clock.h"
#include "region/lifetime.h"

#include <math.h>
#include <stdio.h>

/* At the previous call; under the ledger's lock. */
static struct mark {
    const struct monitor *monitor; /* another one after a fork */
    int64_t time_ns;
    struct credit energy;
    bool is_lost; /* the energy was not being read */
} previous;

static struct mark mark_now(const struct monitor *monitor)
{
    if (!monitor)
        return (struct mark){0};
    return (struct mark){
        .monitor = monitor,
        .time_ns = monitor->asked_at_ns,
        .energy = monitor->energy_when_asked,
        .is_lost = monitor_lost_energy(monitor),
    };
}

int energyDaemonInit(int wait)
{
    int status =
        lifetime_hold((int64_t)fmin(fmax(wait, SHORTEST_REGION_INTERVAL), LONGEST_REGION_INTERVAL));
    if (status < 0) {
        fprintf(stderr, "energyDaemonInit: %s\n", error_text());
        return status;
    }
    puts("Starting doEnergyWork");
    fflush(stdout);
    previous = mark_now(books_open().monitor);
    books_close();
    return 0;
}

static void print_report(FILE *stream, struct mark from, struct mark to)
{
    const struct monitor *monitor = to.monitor;
    const struct prony_meter *meter = monitor->meters[ENERGY];
    bool is_estimate = meter && meter->record.quality == PRONY_ESTIMATED;
    const char *sign = is_estimate ? "~" : "";
    double seconds = seconds_of(to.time_ns - from.time_ns);
    bool is_known = to.energy.time_ns > from.energy.time_ns && !to.is_lost;
    double joules = is_known ? to.energy.amount - from.energy.amount : NAN;

    fprintf(stream,
            "Application (Energy) Time %f Total energy consumed %s%f Ave. Power Level %s%f Final "
            "Temperature",
            seconds, sign, joules, sign, joules / seconds);
    for (size_t i = 0; i < monitor->machine.package_count; i++)
        fprintf(stream, " socket %zu - %f", i + 1, monitor_package_temp_c(monitor, i));
    if (is_estimate)
        fprintf(stream, " (estimate by model: %f to %f J)", joules * meter->record.low,
                joules * meter->record.high);
    fputc('\n', stream);
}

void energyDaemonTerm(void)
{
    const struct monitor *monitor = books_open().monitor;
    struct mark from = previous, to = mark_now(monitor);
    bool started = monitor && from.monitor == monitor;
    previous = started ? to : previous;
    books_close();
    if (!started) {
        fputs("energyDaemonTerm: this process has not called energyDaemonInit\n", stderr);
        return;
    }

    locale_t users = c_locale_enter();
    flockfile(stdout);
    print_report(stdout, from, to);
    fflush(stdout);
    funlockfile(stdout);
    c_locale_leave(users);
}
