#include "load/load.h"

#include "base/sized_options.h"
#include "load/registry.h"
#include "source/energy/energy_model.h"

#include <math.h>
#include <stdlib.h>

#define SAMPLE_INTERVAL (250 * MILLISECOND)
#define GRACE_PERIOD    (50 * MILLISECOND)

/* A result below this fraction of its target has not reached it. */
#define REACHED_FRACTION 0.97

/* Tick-based accounting may count this much user time as system time, or the reverse. */
#define TICK_TOLERANCE (12.0 * MILLISECOND)

/* A profile's target need not be an integer. */
#define ROUNDING_TOLERANCE 0.5

int load_new(const struct prony_load_options *given, struct prony_load_options *options,
             struct prony_load **result)
{
    int status = sized_options_copy(options, sizeof *options, given);
    if (status < 0)
        return status;
    if (options->workers > MAX_WORKERS)
        return fail(-EINVAL, "there can be at most %d workers", MAX_WORKERS);
    if (options->duration_ns < 0 || options->duration_ns > INT64_MAX / 4)
        return fail(-EINVAL, "the duration is negative, or over 70 years");

    struct prony_load *load = calloc(1, sizeof *load);
    if (!load)
        return fail_no_memory();
    load->duration_ns = options->duration_ns;
    load->clock_mhz = NAN;
    if ((status = machine_open(&load->machine)) == 0)
        status = worker_placement_open(&load->placement, &load->machine);
    return load_return_or_close(load, status, result);
}

int load_return_or_close(struct prony_load *load, int status, struct prony_load **result)
{
    if (status < 0)
        prony_load_close(load);
    *result = status < 0 ? NULL : load;
    return status;
}

int load_sample(struct prony_load *load, const char *const *globs)
{
    struct connection_options options = {
        .mode = OWN_SAMPLER,
        .interval_ns = SAMPLE_INTERVAL,
        .sources = {.globs = globs, .model_beside_sensors = true},
        .machine = &load->machine,
    };
    int status = model_choice_from_environment(&options.sources.model);
    if (status == 0)
        status = connection_open(&load->connection, &options);
    return status < 0 ? status : board_accumulator_open(&load->frames, load->connection.board);
}

int64_t load_deadline(const struct prony_load *load)
{
    int64_t duration_ns = load->duration_ns;
    return duration_ns ? load->pool.start_ns + duration_ns + GRACE_PERIOD : NO_DEADLINE;
}

const char *meter_of_event(size_t event)
{
    if (event == PRONY_MEM_READ || event == PRONY_MEM_WRITE)
        return event == PRONY_MEM_READ ? "system.mem_read_bytes" : "system.mem_write_bytes";
    return NULL;
}

static void finish_outcome(struct prony_load *load, struct load_outcome *outcome)
{
    struct prony_load_result *result = &outcome->result;
    const char *meter = meter_of_event(outcome->event);
    const struct meter_summary *entry = meter ? board_accumulator_find(&load->frames, meter) : NULL;
    if (!isnan(summary_value(entry))) {
        result->counted = summary_value(entry);
        result->counted_by = MEMORY_CONTROLLER;
    }
    if (!result->counted_by)
        result->counted = NAN;
    result->event = prony_trigger_at(outcome->event)->name;
    result->seconds = load->seconds;
    double tolerance = event_is_cpu_time(outcome->event) ? TICK_TOLERANCE : ROUNDING_TOLERANCE;
    result->reached = !(load_result_events(result) + tolerance < REACHED_FRACTION * result->target);
}

int prony_load_run(struct prony_load *load)
{
    if (atomic_exchange(&load->has_run, true))
        return fail(-EALREADY, "a load runs only once");
    int status = connection_start(&load->connection);
    if (status == 0) {
        board_accumulator_update(&load->frames);
        status = load->run(load);
        load->seconds = seconds_of(monotonic_ns() - load->pool.start_ns);
    }
    connection_stop(&load->connection);
    board_accumulator_update(&load->frames);

    for (size_t i = 0; i < load->outcome_count; i++)
        finish_outcome(load, &load->outcomes[i]);
    return status < 0 ? status : load->is_stopped;
}

void prony_load_stop(struct prony_load *load)
{
    load->is_stopped = true;
    worker_pool_stop(&load->pool);
}

const struct prony_load_result *prony_load_result(const struct prony_load *load, size_t index)
{
    return index < load->outcome_count ? &load->outcomes[index].result : NULL;
}

void prony_load_close(struct prony_load *load)
{
    if (!load)
        return;
    worker_pool_close(&load->pool);
    if (load->release)
        load->release(load->state);
    board_accumulator_close(&load->frames);
    connection_close(&load->connection);
    worker_placement_close(&load->placement);
    machine_close(&load->machine);
    free(load);
}
