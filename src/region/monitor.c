#include "region/monitor.h"

#include "sampler/sampler.h"
#include "source/board/daemon.h"
#include "source/energy/energy_model.h"

#include <stdlib.h>
#include <string.h>

/* The channels from CLOCK on, in order; then what EnergyStat needs. */
static const char *const gauge_meters[] = {"system.clock_mhz", "system.temp_c",
                                           "system.mem_contention_pct", "package*.temp_c", NULL};

static void finish_flush(struct monitor *monitor)
{
    if (!monitor->is_flushing)
        return;
    energy_tracker_flush(&monitor->energy, monitor->flushed_at_ns);
    if (accounting.attributed_until_ns[ENERGY] > monitor->flushed_at_ns)
        monitor->flushed_at_ns = accounting.attributed_until_ns[ENERGY];
    monitor->energy_at_flush = accounting.whole_run.totals[ENERGY];
    monitor->is_flushing = false;
}

/* As in `stat`, a model charges the process for its own CPU time, and not for the whole machine. */
static void take_energy(struct monitor *monitor, struct prony_reading reading)
{
    if (monitor->meters[ENERGY]->record.quality == PRONY_ESTIMATED)
        reading.value = monitor->model_watts * seconds_of(clock_ns(CLOCK_PROCESS_CPUTIME_ID));
    energy_tracker_add(&monitor->energy, reading.value, reading.time_ns,
                       monitor->is_flushing ? monitor->flushed_at_ns : monotonic_ns());
    if (reading.time_ns >= monitor->flushed_at_ns)
        finish_flush(monitor);
}

/* While a meter has no value, time accumulates and is attributed with its next reading. */
static void take_readings(void *context)
{
    struct monitor *monitor = context;
    pthread_mutex_lock(&accounting.lock);
    for (enum channel channel = 0; channel < CHANNELS; channel++) {
        struct prony_reading reading;
        if (!monitor->meters[channel] || prony_meter_read(monitor->meters[channel], &reading) < 0 ||
            reading.sequence == monitor->sequences[channel])
            continue;
        monitor->sequences[channel] = reading.sequence;
        if (channel == ENERGY)
            take_energy(monitor, reading);
        else
            accounting_attribute(channel, reading.value, reading.time_ns);
    }
    pthread_mutex_unlock(&accounting.lock);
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
    const struct prony_board *energy_board = sampler_board(monitor->samplers[ENERGY_SAMPLER]);
    const struct prony_board *gauge_board = sampler_board(monitor->samplers[GAUGE_SAMPLER]);
    for (const char *const *name = system_energy_meters; *name && !monitor->meters[ENERGY]; name++)
        monitor->meters[ENERGY] = prony_board_find(energy_board, *name);
    for (enum channel channel = CLOCK; channel < CHANNELS; channel++)
        monitor->meters[channel] = prony_board_find(gauge_board, gauge_meters[channel - CLOCK]);

    const struct prony_meter *energy = monitor->meters[ENERGY];
    if (energy) {
        monitor->energy.period_ns = energy->period_ns;
        monitor->energy.is_delayed = strcmp(energy->record.source, daemon_source.name) == 0;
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
        (status = open_sampler(monitor, ENERGY_SAMPLER, interval_ns, system_energy_meters)) < 0 ||
        (status = open_sampler(monitor, GAUGE_SAMPLER, DEFAULT_INTERVAL, gauge_meters)) < 0) {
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
    pthread_mutex_lock(&accounting.lock);
    for (enum channel channel = 0; channel < CHANNELS; channel++)
        accounting_skip(channel, monotonic_ns());
    monitor->energy.read_at_ns = 0;
    pthread_mutex_unlock(&accounting.lock);

    monitor->running = true;
    monitor->start_ns = monotonic_ns();
    int status = sampler_start(monitor->samplers[GAUGE_SAMPLER]);
    if (status < 0 || (status = sampler_start(monitor->samplers[ENERGY_SAMPLER])) < 0)
        monitor_stop(monitor);
    return status;
}

/* Taking a frame may block on a daemon, so the flush is dated at the time of the request. */
static void flush_samplers(struct monitor *monitor, void (*take)(struct sampler *sampler))
{
    pthread_mutex_lock(&accounting.lock);
    monitor->flushed_at_ns = monotonic_ns();
    monitor->is_flushing = true;
    pthread_mutex_unlock(&accounting.lock);

    take(monitor->samplers[ENERGY_SAMPLER]);

    pthread_mutex_lock(&accounting.lock);
    finish_flush(monitor);
    pthread_mutex_unlock(&accounting.lock);

    take(monitor->samplers[GAUGE_SAMPLER]);
}

void monitor_stop(struct monitor *monitor)
{
    if (!monitor->running)
        return;
    flush_samplers(monitor, sampler_stop);
    monitor->elapsed_ns += monitor->flushed_at_ns - monitor->start_ns;
    monitor->running = false;
}

void monitor_flush(struct monitor *monitor)
{
    if (!monitor->running)
        return;
    flush_samplers(monitor, sampler_sample_now);
    pthread_mutex_lock(&accounting.lock);
    energy_tracker_flush(&monitor->energy, monotonic_ns()); /* covers any such wait */
    pthread_mutex_unlock(&accounting.lock);
}

bool monitor_energy_is_stale(const struct monitor *monitor)
{
    return energy_tracker_is_stale(&monitor->energy, monitor->flushed_at_ns);
}

double monitor_package_temp_c(const struct monitor *monitor, size_t package)
{
    char name[METER_NAME_SIZE];
    meter_name(name, SCOPE(PACKAGE, package), "temp_c");
    const struct prony_meter *meter =
        prony_board_find(sampler_board(monitor->samplers[GAUGE_SAMPLER]), name);
    return meter ? prony_meter_value(meter) : NAN;
}
