#include "region/monitor.h"

#include "sampler/sampler.h"
#include "source/energy_model.h"

#include <stdlib.h>

/* The channels from CLOCK on, in order; then what EnergyStat needs. */
static const char *const level_meters[] = {"system.clock_mhz", "system.temp_c",
                                           "system.mem_contention_pct", "package*.temp_c", NULL};

/* As in `stat`, a model charges the process for its own CPU time, and not for the whole machine. */
static double new_joules(struct monitor *monitor, double machine_joules)
{
    double before = monitor->joules;
    monitor->joules = machine_joules;
    if (monitor->meters[ENERGY]->record.quality == PRONY_ESTIMATED)
        monitor->joules = monitor->model_watts * seconds_of(clock_ns(CLOCK_PROCESS_CPUTIME_ID));
    return isnan(before) ? 0 : monitor->joules - before;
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
        ledger_settle(channel,
                      channel == ENERGY ? new_joules(monitor, reading.value) : reading.value,
                      reading.time_ns);
    }
    pthread_mutex_unlock(&ledger.lock);
}

static int open_sampler(struct monitor *monitor, size_t index, int64_t interval_ns,
                        const char *const *globs)
{
    struct sampler_options options = {
        .interval_ns = interval_ns,
        .sources.globs = globs,
        .after_frame = take_readings,
        .context = monitor,
    };
    int status = parse_watts(NULL, &options.sources.watts);
    if (status < 0)
        return status;
    monitor->model_watts = energy_model_for(&monitor->machine, options.sources.watts).watts.full;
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
}

int monitor_open(int64_t interval_ns, struct monitor **result)
{
    struct monitor *monitor = calloc(1, sizeof *monitor);
    int status = monitor ? machine_open(&monitor->machine) : fail_no_memory();
    if (status < 0) {
        free(monitor);
        return status;
    }
    if ((status = open_sampler(monitor, QUICK_SAMPLER, interval_ns, system_energy_meters)) < 0 ||
        (status = open_sampler(monitor, SLOW_SAMPLER, DEFAULT_INTERVAL, level_meters)) < 0) {
        sampler_close(monitor->samplers[QUICK_SAMPLER]);
        machine_close(&monitor->machine);
        free(monitor);
        return status;
    }
    find_meters(monitor);
    *result = monitor;
    return 0;
}

int monitor_start(struct monitor *monitor)
{
    if (monitor->running)
        return 0;
    pthread_mutex_lock(&ledger.lock);
    ledger_resume();
    monitor->joules = NAN;
    pthread_mutex_unlock(&ledger.lock);

    monitor->running = true;
    monitor->start_ns = monotonic_ns();
    int status = sampler_start(monitor->samplers[SLOW_SAMPLER]);
    if (status < 0 || (status = sampler_start(monitor->samplers[QUICK_SAMPLER])) < 0)
        monitor_stop(monitor);
    return status;
}

void monitor_stop(struct monitor *monitor)
{
    for (size_t i = 0; i < SAMPLERS; i++)
        sampler_stop(monitor->samplers[i]);
    monitor->watched_ns += monitor->running ? monotonic_ns() - monitor->start_ns : 0;
    monitor->running = false;
}

void monitor_catch_up(struct monitor *monitor)
{
    for (size_t i = 0; monitor->running && i < SAMPLERS; i++)
        sampler_sample_now(monitor->samplers[i]);
}

double monitor_package_temp_c(const struct monitor *monitor, size_t package)
{
    char name[METER_NAME_SIZE];
    meter_name(name, SCOPE(PACKAGE, package), "temp_c");
    const struct prony_meter *meter =
        prony_board_find(sampler_board(monitor->samplers[SLOW_SAMPLER]), name);
    return meter ? prony_meter_value(meter) : NAN;
}
