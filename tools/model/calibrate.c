#include "model/calibrate.h"

#include "base/text.h"
#include "client/connection.h"
#include "client/energy.h"
#include "load/placement.h"
#include "load_run/stop_signals.h"
#include "output/progress.h"
#include "util/alloc.h"

#include <pthread.h>

static const enum prony_event kinds_of_work[] = {PRONY_INSTRUCTIONS, PRONY_MEM_READ, PRONY_FLOPS,
                                                 PRONY_SYSTEM_TIME};

enum { STEPS = LENGTH(kinds_of_work) * CURVE_KNOTS, SAMPLES_PER_STEP = 3 };

/* The share of each step that is not measured, while the clock and the sensor settle. */
#define SETTLING_SHARE 0.25

/* Whole workers are used where they come this close to a level. Otherwise they are paced. */
#define LEVEL_TOLERANCE 0.15

static const char *const input_meters[POWER_INPUTS] = {
    [INPUT_BUSY] = "system.busy_pct",
    [INPUT_CLOCK] = "system.clock_mhz",
    [INPUT_INSTRUCTIONS] = "system.instructions",
    [INPUT_CACHE_MISSES] = "system.cache_misses",
};

struct sweep_step {
    size_t number, kind;
    double level_pct;
    int64_t start_ns; /* 0 between steps */
};

struct power_sweep {
    struct connection connection;
    struct worker_placement placement;
    int64_t step_ns;
    bool is_meter_fixed;

    pthread_mutex_t lock; /* of the rest, which the sampler's threads use */
    struct sweep_step step;
    struct energy_choice energy;
    struct board_accumulator frames;
    struct progress_bar progress;
    struct power_log *log;
};

/* A gauge's mean or a counter's rate. As in the model's source, a probe's clock is not an input. */
static double mean_of(const struct power_sweep *sweep, const char *name)
{
    const struct meter_summary *summary = board_accumulator_find(&sweep->frames, name);
    if (!summary || summary->record->quality == PRONY_PROBED)
        return NAN;
    bool is_counter = summary->record->kind == PRONY_COUNTER;
    return summary_value(summary) / (is_counter ? summary_seconds(summary) : 1);
}

/* Returns false while the window is too short. */
static bool take_sample(struct power_sweep *sweep)
{
    const char *energy = energy_meters[sweep->energy.kind].energy;
    double wanted_s = seconds_of(sweep->step_ns - DEFAULT_INTERVAL) / (SAMPLES_PER_STEP + 2);
    struct power_sample sample = {
        .seconds = summary_seconds(board_accumulator_find(&sweep->frames, energy)),
        .watts = mean_of(sweep, energy),
        .fold = sweep->step.kind,
    };
    for (int input = 0; input < POWER_INPUTS; input++)
        sample.inputs[input] = mean_of(sweep, input_meters[input]);
    if (!(sample.seconds >= wanted_s) || isnan(sample.inputs[INPUT_BUSY]))
        return false;
    power_log_add(sweep->log, sample);
    return true;
}

static void show_progress(struct power_sweep *sweep, double step_share)
{
    char label[64];
    text_format(label, sizeof label, "%s at %g%%",
                prony_trigger_at(kinds_of_work[sweep->step.kind])->name, sweep->step.level_pct);
    progress_show(&sweep->progress, ((double)sweep->step.number + step_share) / STEPS, label);
}

static void add_frames(void *argument)
{
    struct power_sweep *sweep = argument;
    pthread_mutex_lock(&sweep->lock);
    int64_t now_ns = monotonic_ns();
    if (!sweep->is_meter_fixed && energy_choice_update(&sweep->energy, now_ns, false))
        sweep->log->count = 0;
    board_accumulator_update(&sweep->frames);

    double share = (double)(now_ns - sweep->step.start_ns) / (double)sweep->step_ns;
    bool is_running = sweep->step.start_ns && share <= 1;
    if (!is_running || share < SETTLING_SHARE || take_sample(sweep))
        board_accumulator_restart(&sweep->frames);
    if (is_running)
        show_progress(sweep, share);
    pthread_mutex_unlock(&sweep->lock);
}

static void announce(struct power_sweep *sweep, struct sweep_step step)
{
    pthread_mutex_lock(&sweep->lock);
    sweep->step = step;
    pthread_mutex_unlock(&sweep->lock);
}

/* `events` is how many one worker makes in a step. An unpaced step sets it. */
static int run_step(struct power_sweep *sweep, struct sweep_step step, double *events)
{
    double cpus = (double)sweep->placement.count * step.level_pct / 100, workers = round(cpus);
    bool is_paced = workers == 0 || fabs(workers / cpus - 1) > LEVEL_TOLERANCE;
    workers = is_paced ? fmax(ceil(cpus), 1) : workers;

    struct prony_load *load;
    struct prony_load_options options = {sizeof options, (size_t)workers, sweep->step_ns};
    int status = prony_load_trigger(prony_trigger_at(kinds_of_work[step.kind])->name,
                                    is_paced ? 1 + (uint64_t)(cpus * *events) : 0, &options, &load);
    if (status < 0)
        return status;
    step.start_ns = monotonic_ns();
    announce(sweep, step);
    status = run_until_signal(load);
    announce(sweep, (struct sweep_step){0});
    if (status == 0 && !is_paced)
        *events = prony_load_result(load, 0)->expected / workers;
    prony_load_close(load);
    return status;
}

/* Each kind starts at full load, which gives the rate from which the lower levels are paced. */
static int run_steps(struct power_sweep *sweep)
{
    int status = connection_start(&sweep->connection);
    double events = 0;
    for (size_t i = 0; status == 0 && i < STEPS; i++) {
        double level_pct = curve_knots_pct[CURVE_KNOTS - 1 - i % CURVE_KNOTS];
        status = run_step(sweep, (struct sweep_step){i, i / CURVE_KNOTS, level_pct}, &events);
        pthread_mutex_lock(&sweep->lock);
        if (status == 0 && sweep->energy.kind == ENERGY_BY_MODEL)
            status = fail(-ENODATA, "the energy sensor does not advance");
        pthread_mutex_unlock(&sweep->lock);
    }
    connection_stop(&sweep->connection);
    progress_clear(&sweep->progress);
    return status;
}

static int choose_sensor(struct power_sweep *sweep, const char *meter)
{
    const struct prony_board *board = sweep->connection.board;
    sweep->energy = energy_choice_new(board);
    if (meter) {
        enum energy_kind kind = 0;
        while (kind < ENERGY_BY_MODEL && strcmp(meter, energy_meters[kind].energy) != 0 &&
               strcmp(meter, energy_meters[kind].power) != 0)
            kind++;
        if (kind == ENERGY_BY_MODEL)
            return fail(-EINVAL, "--power: the sensors are %s and %s",
                        energy_meters[ENERGY_OF_PACKAGES].power,
                        energy_meters[ENERGY_OF_PLATFORM].power);
        sweep->energy.kind = kind;
        sweep->is_meter_fixed = true;
    }
    const char *name = energy_meters[sweep->energy.kind].energy;
    if (sweep->energy.kind != ENERGY_BY_MODEL && prony_board_find(board, name))
        return 0;
    return fail(-ENODEV,
                "no energy sensor can be read: %.300s. With an external meter, record with 'prony "
                "log' and use 'prony model fit'",
                connection_explain(&sweep->connection, meter ? name : energy_meters->energy).text);
}

int measure_power_sweep(struct power_log *log, const char *meter, int64_t duration_ns)
{
    const char *const globs[] = {SENSOR_ENERGY_METERS,
                                 input_meters[INPUT_BUSY],
                                 input_meters[INPUT_CLOCK],
                                 input_meters[INPUT_INSTRUCTIONS],
                                 input_meters[INPUT_CACHE_MISSES],
                                 NULL};
    struct power_sweep sweep = {
        .step_ns = duration_ns / STEPS, .lock = PTHREAD_MUTEX_INITIALIZER, .log = log};
    struct connection_options options = {.mode = OWN_SAMPLER,
                                         .sources.globs = globs,
                                         .after_frame = add_frames,
                                         .after_frame_argument = &sweep};
    int status;
    if ((status = connection_open(&sweep.connection, &options)) == 0 &&
        (status = choose_sensor(&sweep, meter)) == 0 &&
        (status = worker_placement_open(&sweep.placement, sweep.connection.machine)) == 0 &&
        (status = board_accumulator_open(&sweep.frames, sweep.connection.board)) == 0) {
        *log =
            (struct power_log){must(strdup("this machine")), platform_of(sweep.connection.machine)};
        status = run_steps(&sweep);
        text_copy(log->meter, sizeof log->meter, energy_meters[sweep.energy.kind].energy);
        log->is_of_packages = sweep.energy.kind == ENERGY_OF_PACKAGES;
    }
    board_accumulator_close(&sweep.frames);
    worker_placement_close(&sweep.placement);
    connection_close(&sweep.connection);
    return status;
}
