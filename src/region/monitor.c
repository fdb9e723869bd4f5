#include "region/monitor.h"

#include "region/interval.h"
#include "region/spans.h"
#include "source/board/daemon.h"

#include <stdlib.h>
#include <string.h>

/* The channels from CLOCK on, in order; then what EnergyStat needs. */
static const char *const gauge_meters[] = {"system.clock_mhz",          "system.temp_c",
                                           "system.mem_contention_pct", GPU_TOTAL_ENERGY,
                                           "package*.temp_c",           NULL};

static const char *const energy_globs[] = {SENSOR_ENERGY_METERS, MODEL_ENERGY_METER, NULL};

/* Even a model without idle power must let a region that sleeps have what a sensor measured. */
#define MIN_IDLE_WEIGHT 0.1
#define MAX_IDLE_WEIGHT 1000

static void finish_flush(struct monitor *monitor)
{
    if (!monitor->is_flushing)
        return;
    energy_tracker_flush(&monitor->energy, monitor->flushed_at_ns);
    advance_mark(&monitor->flushed_at_ns, monitor->energy.attributed_until_ns);
    monitor->energy_at_flush = accounting.whole_run.totals[ENERGY];
    monitor->is_flushing = false;
}

static bool is_modelled(const struct monitor *monitor)
{
    return monitor->energy_choice.kind == ENERGY_BY_MODEL;
}

/* The model's energy follows CPU time alone. A sensor's also has that of the idle machine. */
static double idle_weight(const struct monitor *monitor)
{
    if (is_modelled(monitor))
        return 0;
    double idle = idle_energy(&monitor->model, 1, 1 / (double)monitor->machine.cpu_count);
    return fmin(fmax(idle / (1 - idle), MIN_IDLE_WEIGHT), MAX_IDLE_WEIGHT);
}

/* Beside a dead sensor the model has no meter, and the sensor's frames only mark the time. */
static void use_chosen_energy(struct monitor *monitor)
{
    const struct prony_meter *meter = monitor->energy_choice.meter;
    monitor->meters[ENERGY] = meter ? meter : monitor->meters[ENERGY];
    monitor->sequences[ENERGY] = 0;
    accounting.idle_weight = idle_weight(monitor);
    monitor->energy.period_ns = monitor->meters[ENERGY] ? monitor->meters[ENERGY]->period_ns : 0;
    monitor->energy.is_delayed = meter && strcmp(meter->record.source, daemon_source.name) == 0;
}

/* Every counter was 0 at the start, so the new one's first reading covers all the time so far. */
static void update_energy_choice(struct monitor *monitor, bool is_final)
{
    if (!energy_choice_update(&monitor->energy_choice, monotonic_ns(), is_final))
        return;
    monitor->energy = (struct energy_tracker){.read_at_ns = monitor->first_start_ns};
    accounting_restart_energy();
    use_chosen_energy(monitor);
}

/* As in `stat`, a model charges the program for its own CPU time, and not for the whole machine. */
static void take_modelled_energy(struct monitor *monitor)
{
    double cpu_s = seconds_of(accounting.whole_run.usage.cpu_ns);
    energy_tracker_add_modelled(&monitor->energy, modelled_energy(&monitor->model, cpu_s).value);
}

static void take_energy(struct monitor *monitor, struct prony_reading reading)
{
    if (is_modelled(monitor)) {
        interval_close(monotonic_ns(), SEARCH_IF_IDLE);
        take_modelled_energy(monitor);
    } else {
        energy_tracker_add(&monitor->energy, reading.value, reading.time_ns,
                           monitor->is_flushing ? monitor->flushed_at_ns : monotonic_ns());
    }
    if (reading.time_ns >= monitor->flushed_at_ns)
        finish_flush(monitor);
}

static void take_gauge(enum channel channel, struct prony_reading reading)
{
    interval_close(reading.time_ns, SEARCH_IF_IDLE);
    accounting_attribute_gauge(channel, reading.value);
}

/* The counter rises in steps, and each is for all the time since the one before. */
static void take_gpu_energy(struct monitor *monitor, struct prony_reading reading)
{
    if (reading.value == monitor->gpu_j)
        return;
    interval_close(reading.time_ns, SEARCH_IF_IDLE);
    accounting_attribute_gpu_energy(reading.value - monitor->gpu_j);
    monitor->gpu_j = reading.value;
}

/* While a meter has no value, time accumulates and is attributed with its next reading. Gauges wait
 * for a flush, whose energy is for the intervals up to the time of the request. */
static void take_new_readings(struct monitor *monitor)
{
    for (enum channel channel = 0; channel < CHANNELS; channel++) {
        struct prony_reading reading = {0};
        bool needs_value = channel != ENERGY || !is_modelled(monitor);
        if (!monitor->meters[channel] || (channel != ENERGY && monitor->is_flushing) ||
            (prony_meter_read(monitor->meters[channel], &reading) < 0 && needs_value) ||
            reading.sequence == monitor->sequences[channel])
            continue;
        monitor->sequences[channel] = reading.sequence;
        if (channel == ENERGY)
            take_energy(monitor, reading);
        else if (channel == GPU_ENERGY)
            take_gpu_energy(monitor, reading);
        else
            take_gauge(channel, reading);
    }
}

static void after_frame(void *argument)
{
    struct monitor *monitor = argument;
    pthread_mutex_lock(&accounting.lock);
    update_energy_choice(monitor, false);
    take_new_readings(monitor);
    pthread_mutex_unlock(&accounting.lock);
}

static int open_connection(struct monitor *monitor, size_t index, int64_t interval_ns,
                           struct source_options sources)
{
    struct connection_options options = {
        .mode = OWN_SAMPLER,
        .interval_ns = interval_ns,
        .sources = sources,
        .machine = &monitor->machine,
        .after_frame = after_frame,
        .after_frame_argument = monitor,
    };
    return connection_open(&monitor->connections[index], &options);
}

int monitor_open(int64_t interval_ns, struct monitor **result)
{
    struct monitor *monitor = calloc(1, sizeof *monitor);
    if (!monitor)
        return fail_no_memory();

    struct source_options energy = {energy_globs}, gauges = {gauge_meters};
    int status;
    if ((status = model_choice_from_environment(&energy.model)) < 0 ||
        (status = machine_open(&monitor->machine)) < 0 ||
        (status = open_connection(monitor, ENERGY_SAMPLER, interval_ns, energy)) < 0 ||
        (status = open_connection(monitor, GAUGE_SAMPLER, DEFAULT_INTERVAL, gauges)) < 0) {
        monitor_close(monitor);
        return status;
    }
    monitor->model = energy_model_for(&monitor->machine, &energy.model);
    monitor->energy_choice = energy_choice_new(monitor->connections[ENERGY_SAMPLER].board);
    use_chosen_energy(monitor);
    for (enum channel channel = CLOCK; channel < CHANNELS; channel++)
        monitor->meters[channel] = prony_board_find(monitor->connections[GAUGE_SAMPLER].board,
                                                    gauge_meters[channel - CLOCK]);
    *result = monitor;
    return 0;
}

void monitor_close(struct monitor *monitor)
{
    for (size_t i = 0; i < SAMPLERS; i++)
        connection_close(&monitor->connections[i]);
    machine_close(&monitor->machine);
    free(monitor);
}

int monitor_start(struct monitor *monitor)
{
    if (monitor->running)
        return 0;
    pthread_mutex_lock(&accounting.lock);
    int64_t now_ns = monotonic_ns();
    interval_set_measuring(true, now_ns);
    for (enum channel channel = 0; channel < CHANNELS; channel++)
        accounting_skip(channel);
    monitor->energy.read_at_ns = 0;
    monitor->first_start_ns = monitor->first_start_ns ? monitor->first_start_ns : now_ns;
    pthread_mutex_unlock(&accounting.lock);

    monitor->running = true;
    int status = connection_start(&monitor->connections[GAUGE_SAMPLER]);
    if (status < 0 || (status = connection_start(&monitor->connections[ENERGY_SAMPLER])) < 0)
        monitor_stop(monitor);
    return status;
}

/* Taking a frame may block on a daemon, so the flush is dated at the time of the request. */
static void flush_samplers(struct monitor *monitor, void (*take)(struct connection *connection))
{
    pthread_mutex_lock(&accounting.lock);
    monitor->flushed_at_ns = monotonic_ns();
    interval_close(monitor->flushed_at_ns, SEARCH_ALWAYS);
    monitor->is_flushing = true;
    pthread_mutex_unlock(&accounting.lock);

    take(&monitor->connections[ENERGY_SAMPLER]);

    pthread_mutex_lock(&accounting.lock);
    update_energy_choice(monitor, true);
    take_new_readings(monitor);
    finish_flush(monitor);
    pthread_mutex_unlock(&accounting.lock);

    take(&monitor->connections[GAUGE_SAMPLER]);
}

void monitor_stop(struct monitor *monitor)
{
    if (!monitor->running)
        return;
    flush_samplers(monitor, connection_stop);
    pthread_mutex_lock(&accounting.lock);
    monitor_catch_up(monitor);
    interval_set_measuring(false, interval_last_end_ns());
    spans_send_all();
    pthread_mutex_unlock(&accounting.lock);
    monitor->running = false;
}

void monitor_flush(struct monitor *monitor)
{
    if (monitor->running)
        flush_samplers(monitor, connection_sample_now);
}

void monitor_catch_up(struct monitor *monitor)
{
    int64_t now_ns = monotonic_ns();
    interval_close(now_ns, SEARCH_IF_IDLE);
    if (is_modelled(monitor))
        take_modelled_energy(monitor);
    else
        energy_tracker_flush(&monitor->energy, now_ns); /* covers any wait for a daemon */
}

struct meter_record monitor_record(const struct monitor *monitor, enum channel channel)
{
    if (channel == ENERGY && is_modelled(monitor))
        return (struct meter_record){MODEL_ENERGY_METER, .source = "energy-model",
                                     .quality = PRONY_ESTIMATED, .low = monitor->model.low,
                                     .high = monitor->model.high};
    return monitor->meters[channel]->record;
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
        prony_board_find(monitor->connections[GAUGE_SAMPLER].board, name);
    return meter ? prony_meter_value(meter) : NAN;
}
