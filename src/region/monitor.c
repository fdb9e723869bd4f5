#include "region/monitor.h"

#include "sampler/sampler.h"
#include "source/board/daemon.h"
#include "source/energy/energy_model.h"

#include <stdlib.h>
#include <string.h>

/* The channels from CLOCK on, in order; then what EnergyStat needs. */
static const char *const level_meters[] = {"system.clock_mhz", "system.temp_c",
                                           "system.mem_contention_pct", "package*.temp_c", NULL};

static void finish_catching_up(struct monitor *monitor)
{
    if (!monitor->is_catching_up)
        return;
    energy_trail_catch_up(&monitor->energy, monitor->asked_at_ns);
    if (ledger.settled_at_ns[ENERGY] > monitor->asked_at_ns)
        monitor->asked_at_ns = ledger.settled_at_ns[ENERGY];
    monitor->energy_when_asked = ledger.whole.credits[ENERGY];
    monitor->is_catching_up = false;
}

/* As in `stat`, a model charges the process for its own CPU time, and not for the whole machine. */
static void take_energy(struct monitor *monitor, struct prony_reading reading)
{
    if (monitor->meters[ENERGY]->record.quality == PRONY_ESTIMATED)
        reading.value = monitor->model_watts * seconds_of(clock_ns(CLOCK_PROCESS_CPUTIME_ID));
    energy_trail_add(&monitor->energy, reading.value, reading.time_ns,
                     monitor->is_catching_up ? monitor->asked_at_ns : monotonic_ns());
    if (reading.time_ns >= monitor->asked_at_ns)
        finish_catching_up(monitor);
}

/* While a meter is unknown the time goes on mounting up, for its next reading. */
static void take_readings(void *context)
{
    struct monitor *monitor = context;
    pthread_mutex_lock(&ledger.lock);
    for (enum channel channel = 0; channel < CHANNELS; channel++) {
        struct prony_reading reading;
        if (!monitor->meters[channel] || prony_meter_read(monitor->meters[channel], &reading) < 0 ||
            reading.sequence == monitor->sequences[channel])
            continue;
        monitor->sequences[channel] = reading.sequence;
        if (channel == ENERGY)
            take_energy(monitor, reading);
        else
            ledger_settle(channel, reading.value, reading.time_ns);
    }
    pthread_mutex_unlock(&ledger.lock);
}

static int open_sampler(struct monitor *monitor, size_t index, int64_t interval_ns,
                        const char *const *globs)
{
    struct sampler_options options = {
        .interval_ns = interval_ns,
        .sources = {.globs = globs, .watts = monitor->own_watts},
        .after_frame = take_readings,
        .after_frame_argument = monitor,
    };
    return sampler_open(&monitor->machine, &options, &monitor->samplers[index]);
}

static void find_meters(struct monitor *monitor)
{
    const struct prony_board *quick = sampler_board(monitor->samplers[QUICK_SAMPLER]);
    const struct prony_board *slow = sampler_board(monitor->samplers[SLOW_SAMPLER]);
    for (const char *const *name = system_energy_meters; *name && !monitor->meters[ENERGY]; name++)
        monitor->meters[ENERGY] = prony_board_find(quick, *name);
    for (enum channel channel = CLOCK; channel < CHANNELS; channel++)
        monitor->meters[channel] = prony_board_find(slow, level_meters[channel - CLOCK]);

    const struct prony_meter *energy = monitor->meters[ENERGY];
    if (energy) {
        monitor->energy.period_ns = energy->period_ns;
        monitor->energy.lags = strcmp(energy->record.source, daemon_source.name) == 0;
    }
}

int monitor_open(int64_t interval_ns, struct monitor **result)
{
    struct monitor *monitor = calloc(1, sizeof *monitor);
    if (!monitor)
        return fail_no_memory();
    int status;
    if ((status = parse_watts(NULL, &monitor->own_watts)) < 0 ||
        (status = machine_open(&monitor->machine)) < 0 ||
        (status = open_sampler(monitor, QUICK_SAMPLER, interval_ns, system_energy_meters)) < 0 ||
        (status = open_sampler(monitor, SLOW_SAMPLER, DEFAULT_INTERVAL, level_meters)) < 0) {
        monitor_close(monitor);
        return status;
    }
    monitor->model_watts = energy_model_for(&monitor->machine, monitor->own_watts).watts.full;
    find_meters(monitor);
    *result = monitor;
    return 0;
}

void monitor_close(struct monitor *monitor)
{
    for (size_t i = 0; i < SAMPLERS; i++)
        sampler_close(monitor->samplers[i]);
    machine_close(&monitor->machine);
    free(monitor);
}

int monitor_start(struct monitor *monitor)
{
    if (monitor->running)
        return 0;
    pthread_mutex_lock(&ledger.lock);
    for (enum channel channel = 0; channel < CHANNELS; channel++)
        ledger_skip(channel, monotonic_ns());
    monitor->energy.read_at_ns = 0;
    pthread_mutex_unlock(&ledger.lock);

    monitor->running = true;
    monitor->start_ns = monotonic_ns();
    int status = sampler_start(monitor->samplers[SLOW_SAMPLER]);
    if (status < 0 || (status = sampler_start(monitor->samplers[QUICK_SAMPLER])) < 0)
        monitor_stop(monitor);
    return status;
}

/* The frame may wait for a daemon, but it tells of the time at which it was asked for. */
static void take_last_frames(struct monitor *monitor, void (*take)(struct sampler *sampler))
{
    pthread_mutex_lock(&ledger.lock);
    monitor->asked_at_ns = monotonic_ns();
    monitor->is_catching_up = true;
    pthread_mutex_unlock(&ledger.lock);

    take(monitor->samplers[QUICK_SAMPLER]);

    pthread_mutex_lock(&ledger.lock);
    finish_catching_up(monitor);
    pthread_mutex_unlock(&ledger.lock);

    take(monitor->samplers[SLOW_SAMPLER]);
}

void monitor_stop(struct monitor *monitor)
{
    if (!monitor->running)
        return;
    take_last_frames(monitor, sampler_stop);
    monitor->watched_ns += monitor->asked_at_ns - monitor->start_ns;
    monitor->running = false;
}

void monitor_catch_up(struct monitor *monitor)
{
    if (!monitor->running)
        return;
    take_last_frames(monitor, sampler_sample_now);
    pthread_mutex_lock(&ledger.lock);
    energy_trail_catch_up(&monitor->energy, monotonic_ns()); /* over the wait, if there was one */
    pthread_mutex_unlock(&ledger.lock);
}

bool monitor_lost_energy(const struct monitor *monitor)
{
    return energy_trail_is_lost(&monitor->energy, monitor->asked_at_ns);
}

double monitor_package_temp_c(const struct monitor *monitor, size_t package)
{
    char name[METER_NAME_SIZE];
    meter_name(name, SCOPE(PACKAGE, package), "temp_c");
    const struct prony_meter *meter =
        prony_board_find(sampler_board(monitor->samplers[SLOW_SAMPLER]), name);
    return meter ? prony_meter_value(meter) : NAN;
}
