#include "profile/meters.h"

#include "base/text.h"
#include "profile/near_probe.h"
#include "util/alloc.h"

#include <math.h>

#define BUSY       "system.busy_s"
#define LATENCY    "system.mem_latency_ns"
#define CONTENTION "system.mem_contention_pct"

/* Each probe briefly preempts the program. */
#define FAST_PROBE_PERIOD (40 * MILLISECOND)
#define SLOW_PROBE_PERIOD (100 * MILLISECOND)

#define METER_TIMEOUT (10 * SECOND)

static void frames_open(struct frame_reader *frames, const struct prony_meter *meter)
{
    if (meter && prony_cursor_open(meter, &frames->cursor) < 0)
        out_of_memory();
    if (meter)
        cursor_rewind(frames->cursor);
}

/* Advances to the next frame that has a value, unless it is later than `until_ns`. */
static bool frames_next(struct frame_reader *frames, int64_t until_ns)
{
    while (!frames->has_next && frames->cursor &&
           prony_cursor_next(frames->cursor, &frames->reading) > 0)
        frames->has_next = !isnan(frames->reading.value);
    if (!frames->has_next || frames->reading.time_ns > until_ns)
        return false;
    frames->has_next = false;
    return true;
}

/* From its oldest frame. The model needs none, since it follows the samples' CPU time. */
static void follow_chosen_energy(struct meters *meters, struct profile *profile)
{
    profile->energy_kind = meters->energy_choice.kind;
    attribution_reset_energy(&profile->attribution);
    prony_cursor_close(meters->energy.cursor);
    meters->energy = (struct frame_reader){0};
    frames_open(&meters->energy, meters->energy_choice.meter);
}

int meters_open(struct meters *meters, struct connection_options options, struct profile *profile)
{
    static const char *const wanted[] = {SENSOR_ENERGY_METERS, BUSY, LATENCY, CONTENTION, NULL};
    meters->interval_ns = options.interval_ns;
    meters->probe = near_probe_source(profile->weight == WEIGHT_CONTENTION ? FAST_PROBE_PERIOD
                                                                           : SLOW_PROBE_PERIOD);
    options.mode = OWN_SAMPLER;
    options.sources.globs = wanted;
    options.first_source = &meters->probe;
    int status = connection_open(&meters->connection, &options);
    if (status < 0)
        return status;

    const struct prony_board *board = meters->connection.board;
    profile->model = energy_model_for(options.machine, options.sources.watts);
    meters->energy_choice = energy_choice_new(board);
    follow_chosen_energy(meters, profile);
    meters->contention = prony_board_find(board, CONTENTION);
    frames_open(&meters->busy, prony_board_find(board, BUSY));
    frames_open(&meters->latency, prony_board_find(board, LATENCY));
    if (!meters->latency.cursor)
        text_copy(profile->probe_error, sizeof profile->probe_error,
                  connection_explain(&meters->connection, LATENCY).text);
    return 0;
}

void meters_close(struct meters *meters)
{
    prony_cursor_close(meters->energy.cursor);
    prony_cursor_close(meters->busy.cursor);
    prony_cursor_close(meters->latency.cursor);
    connection_close(&meters->connection);
}

static void attribute_energy(struct frame_reader *energy, struct attribution *attribution,
                             int64_t until_ns)
{
    while (frames_next(energy, until_ns))
        attribution_add_energy(attribution, energy->reading.time_ns, energy->reading.value);
}

void meters_attribute(struct meters *meters, struct profile *profile, int64_t until_ns)
{
    struct attribution *attribution = &profile->attribution;
    if (energy_choice_update(&meters->energy_choice, until_ns, profile->finished))
        follow_chosen_energy(meters, profile);
    until_ns = profile->finished ? INT64_MAX : until_ns;

    for (struct frame_reader *busy = &meters->busy; frames_next(busy, until_ns);) {
        attribution_add_busy(attribution, busy->reading.time_ns, busy->reading.value);
        attribute_energy(&meters->energy, attribution, busy->reading.time_ns);
    }
    if (!attribution->busy.time_ns || profile->finished)
        attribute_energy(&meters->energy, attribution, until_ns);

    for (struct frame_reader *latency = &meters->latency; frames_next(latency, until_ns);) {
        double waiting = prony_cursor_value(latency->cursor, meters->contention) / 100;
        double ns = latency->reading.value;
        attribution_add_latency(attribution, latency->reading.time_ns, ns, ns * (1 - waiting));
    }
    attribution_expire(attribution, until_ns - meters->interval_ns - METER_TIMEOUT);
}
