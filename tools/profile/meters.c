#include "profile/meters.h"

#include "base/text.h"
#include "profile/near_probe.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>

#define ENERGY          "system.energy_j"
#define PLATFORM_ENERGY "system.platform_energy_j"
#define BUSY            "system.busy_s"
#define LATENCY         "system.mem_latency_ns"
#define CONTENTION      "system.mem_contention_pct"

/* Each probe briefly preempts the program. */
#define FAST_PROBE_PERIOD (40 * MILLISECOND)
#define SLOW_PROBE_PERIOD (100 * MILLISECOND)

#define METER_TIMEOUT (10 * SECOND)

static int frames_open(struct frame_reader *frames, const struct prony_meter *meter)
{
    return meter ? prony_cursor_open(meter, &frames->cursor) : 0;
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

static const struct source **before_all_sources(const struct source *first)
{
    const struct source **choice = NULL;
    size_t count = 0;
    *PUSH(choice, count) = first;
    for (const struct source *const *source = all_sources; *source; source++)
        *PUSH(choice, count) = *source;
    *PUSH(choice, count) = NULL;
    return choice;
}

int meters_open(struct meters *meters, const struct machine *machine,
                struct sampler_options options, struct profile *profile)
{
    static const char *const wanted[] = {ENERGY, PLATFORM_ENERGY, BUSY, LATENCY, CONTENTION, NULL};
    options.sources.globs = wanted;
    meters->interval_ns = options.interval_ns;
    meters->probe = near_probe_source(profile->weight == WEIGHT_CONTENTION ? FAST_PROBE_PERIOD
                                                                           : SLOW_PROBE_PERIOD);
    options.choice = meters->choice = before_all_sources(&meters->probe);
    int status = sampler_open(machine, &options, &meters->sampler);
    if (status < 0)
        return status;

    const struct prony_board *board = sampler_board(meters->sampler);
    const struct prony_meter *energy = prony_board_find(board, ENERGY);
    const struct prony_meter *latency = prony_board_find(board, LATENCY);
    energy = energy ? energy : prony_board_find(board, PLATFORM_ENERGY);
    meters->contention = prony_board_find(board, CONTENTION);
    profile->model = energy_model_for(machine, options.sources.watts);
    if (energy)
        text_copy(profile->energy_meter, sizeof profile->energy_meter, prony_meter_name(energy));
    if (!latency)
        text_copy(profile->probe_error, sizeof profile->probe_error,
                  sampler_source(meters->sampler, 0)->reason);

    if ((status = frames_open(&meters->energy, energy)) < 0 ||
        (status = frames_open(&meters->latency, latency)) < 0)
        return status;
    return frames_open(&meters->busy, prony_board_find(board, BUSY));
}

void meters_close(struct meters *meters)
{
    prony_cursor_close(meters->energy.cursor);
    prony_cursor_close(meters->busy.cursor);
    prony_cursor_close(meters->latency.cursor);
    sampler_close(meters->sampler);
    free(meters->choice);
}

static void attribute_energy(struct frame_reader *energy, struct attribution *attribution,
                             int64_t until_ns)
{
    while (frames_next(energy, until_ns))
        attribution_add_energy(attribution, energy->reading.time_ns, energy->reading.value);
}

void meters_attribute(struct meters *meters, struct attribution *attribution, int64_t until_ns)
{
    for (struct frame_reader *busy = &meters->busy; frames_next(busy, until_ns);) {
        attribution_add_busy(attribution, busy->reading.time_ns, busy->reading.value);
        attribute_energy(&meters->energy, attribution, busy->reading.time_ns);
    }
    if (!attribution->busy.time_ns || until_ns == INT64_MAX)
        attribute_energy(&meters->energy, attribution, until_ns);

    for (struct frame_reader *latency = &meters->latency; frames_next(latency, until_ns);) {
        double waiting = prony_cursor_value(latency->cursor, meters->contention) / 100;
        double ns = latency->reading.value;
        attribution_add_latency(attribution, latency->reading.time_ns, ns, ns * (1 - waiting));
    }
    attribution_expire(attribution, until_ns - meters->interval_ns - METER_TIMEOUT);
}
