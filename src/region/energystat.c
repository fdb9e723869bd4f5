/* The EnergyStat API. Its output matches RCRToolkit's exactly, because scripts parse it. */
#include "prony/energystat.h"

#include "base/c_locale.h"
#include "base/clock.h"
#include "region/lifetime.h"

#include <math.h>
#include <stdio.h>

/* The state at the previous call. Guarded by the accounting lock. */
static struct energystat_snapshot {
    const struct monitor *monitor; /* differs after a fork */
    int64_t time_ns;
    struct channel_total energy;
    bool is_stale; /* the energy was not being read */
} previous;

static struct energystat_snapshot take_snapshot(const struct monitor *monitor)
{
    if (!monitor)
        return (struct energystat_snapshot){0};
    return (struct energystat_snapshot){
        .monitor = monitor,
        .time_ns = monitor->flushed_at_ns,
        .energy = monitor->energy_at_flush,
        .is_stale = monitor_energy_is_stale(monitor),
    };
}

int energyDaemonInit(int wait)
{
    int status =
        lifetime_keep_running((int64_t)fmin(fmax(wait, MIN_REGION_INTERVAL), MAX_REGION_INTERVAL));
    if (status < 0) {
        fprintf(stderr, "energyDaemonInit: %s\n", error_text());
        return status;
    }
    puts("Starting doEnergyWork");
    fflush(stdout);
    previous = take_snapshot(regions_lock().monitor);
    regions_unlock();
    return 0;
}

static void print_report(FILE *stream, struct energystat_snapshot from,
                         struct energystat_snapshot to)
{
    const struct monitor *monitor = to.monitor;
    const struct prony_meter *meter = monitor->meters[ENERGY];
    bool is_estimate = meter && meter->record.quality == PRONY_ESTIMATED;
    const char *prefix = is_estimate ? "~" : "";
    double seconds = seconds_of(to.time_ns - from.time_ns);
    bool is_known = to.energy.time_ns > from.energy.time_ns && !to.is_stale;
    double joules = is_known ? to.energy.amount - from.energy.amount : NAN;

    fprintf(stream,
            "Application (Energy) Time %f Total energy consumed %s%f Ave. Power Level %s%f Final "
            "Temperature",
            seconds, prefix, joules, prefix, joules / seconds);
    for (size_t i = 0; i < monitor->machine.package_count; i++)
        fprintf(stream, " socket %zu - %f", i + 1, monitor_package_temp_c(monitor, i));
    if (is_estimate)
        fprintf(stream, " (estimate by model: %f to %f J)", joules * meter->record.low,
                joules * meter->record.high);
    fputc('\n', stream);
}

void energyDaemonTerm(void)
{
    const struct monitor *monitor = regions_lock().monitor;
    struct energystat_snapshot from = previous, to = take_snapshot(monitor);
    bool started = monitor && from.monitor == monitor;
    previous = started ? to : previous;
    regions_unlock();
    if (!started) {
        fputs("energyDaemonTerm: this process has not called energyDaemonInit\n", stderr);
        return;
    }

    locale_t saved_locale = c_locale_enter();
    flockfile(stdout);
    print_report(stdout, from, to);
    fflush(stdout);
    funlockfile(stdout);
    c_locale_leave(saved_locale);
}
