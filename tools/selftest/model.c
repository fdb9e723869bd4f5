/* Compares the built-in power model with each sensor, when idle and under load. */
#include "client/connection.h"
#include "client/energy.h"
#include "load_run/trigger_run.h"
#include "selftest/selftest.h"

#include <math.h>

static const char *const globs[] = {SENSOR_ENERGY_METERS, MODEL_ENERGY_METER, NULL};

static double mean_watts(const struct meter_summary *energy)
{
    return summary_value(energy) / summary_seconds(energy);
}

/* The packages draw only part of the wall's power, so they can only show that it is too low. */
static void check_sensor(struct selftest *test, const char *load,
                         const struct board_accumulator *frames, enum energy_kind kind)
{
    const char *name = energy_meters[ENERGY_BY_MODEL].power;
    const struct meter_summary *model = board_accumulator_find(frames, MODEL_ENERGY_METER),
                               *sensor = board_accumulator_find(frames, energy_meters[kind].energy);
    if (!sensor)
        return;
    double watts = mean_watts(model);
    if (isnan(watts) || !(mean_watts(sensor) > 0)) {
        report_unchecked(test, name, "the sensor or the model gave no value");
        return;
    }
    struct check check = {
        .what = name,
        .unit = "W",
        .load = load,
        .subject = {model->record->source, watts, true},
        .reference = {sensor->record->source, mean_watts(sensor)},
        .allowed = NAN,
        .range = {kind == ENERGY_OF_PACKAGES ? 0 : watts * model->record->low,
                  watts * model->record->high},
    };
    report_check(test, &check);
}

/* A load of a single event leaves the machine idle. */
static int check_at_load(struct selftest *test, struct connection *connection,
                         struct board_accumulator *frames, bool is_idle)
{
    struct trigger_run run = {0};
    struct prony_load_options options = {sizeof options, is_idle ? 1 : test->placement.count,
                                         test->load_ns};
    int status = connection_start(connection);
    board_accumulator_update(frames);
    if (status == 0)
        status = trigger_run_execute(PRONY_INSTRUCTIONS, is_idle, &options, &run);
    connection_stop(connection);
    board_accumulator_update(frames);

    test->signal = run.signal;
    for (enum energy_kind kind = 0; status == 0 && !run.signal && kind < ENERGY_BY_MODEL; kind++)
        check_sensor(test, is_idle ? "While idle" : "With every CPU busy", frames, kind);
    return status;
}

static int check_on_own_sampler(struct selftest *test, bool is_idle)
{
    struct connection connection;
    struct board_accumulator frames = {0};
    struct connection_options options = {.mode = OWN_SAMPLER,
                                         .sources = {globs, .model_beside_sensors = true},
                                         .machine = &test->machine};
    int status = connection_open(&connection, &options);
    if (status == 0 && energy_choice_new(connection.board).kind == ENERGY_BY_MODEL)
        status = fail(-ENODEV, "%s", connection_explain(&connection, energy_meters->energy).text);
    if (status == 0 && (status = board_accumulator_open(&frames, connection.board)) == 0)
        status = check_at_load(test, &connection, &frames, is_idle);
    board_accumulator_close(&frames);
    connection_close(&connection);
    return status;
}

void check_model(struct selftest *test)
{
    if (check_on_own_sampler(test, false) < 0 ||
        (!test->signal && check_on_own_sampler(test, true) < 0))
        report_unchecked(test, energy_meters[ENERGY_BY_MODEL].power, error_text());
}
