#include "live/window.h"

#include "base/clock.h"
#include "util/alloc.h"

#include <stdlib.h>

/* A mean over a second is not spoiled by a writer that a busy machine holds up for a moment. */
#define STALE_GRACE SECOND

struct window *window_open(const struct prony_meter *meter)
{
    size_t count = meter->ring.columns;
    struct window *window = must(malloc(sizeof *window));
    *window = (struct window){
        .meter = meter,
        .data = meter->ring.data,
        .generation = meter->section->copy->generation,
        .values = must(calloc(count, sizeof *window->values)),
        .frame = must(calloc(count, sizeof *window->frame)),
    };
    if (accumulator_open(&window->accumulator, meter->columns, count) < 0)
        out_of_memory();
    return window;
}

void window_close(struct window *window)
{
    accumulator_close(&window->accumulator);
    free(window->values);
    free(window->frame);
    free(window);
}

bool window_covers(const struct window *window, const struct prony_meter *meter)
{
    return window->data == meter->ring.data &&
           window->generation == meter->section->copy->generation;
}

/* The first frame only starts the counters, unless it has to stand for a window by itself. */
static void add_frame(struct window *window, int64_t time_ns)
{
    if (window->start_ns == 0)
        window->start_ns = time_ns;
    else if (window->accumulator.time_ns == window->start_ns)
        accumulator_restart(&window->accumulator);
    accumulator_add(&window->accumulator, window->frame, time_ns);
}

/* Up to the frame that is newest now, so that the fastest writer cannot keep us here. */
static void add_frames(struct window *window)
{
    const struct ring *ring = &window->meter->ring;
    uint64_t newest = ring_newest(ring), oldest = ring_oldest(ring, newest);
    uint64_t sequence = window->next > oldest ? window->next : oldest;
    for (uint64_t left = sequence <= newest ? newest - sequence + 1 : 0; left > 0; left--) {
        int64_t time_ns;
        if (ring_read(ring, sequence++, 0, ring->columns, &time_ns, window->frame))
            add_frame(window, time_ns);
    }
    window->next = sequence;
}

/* An aperiodic writer's value holds until its next, so a mean of frames would mean nothing. */
static double column_value(const struct window *window, const struct meter_summary *summary)
{
    if (!summary->known ||
        (window->meter->period_ns == 0 && summary->record->numerator == COLUMN_NONE))
        return summary_latest(summary);
    /* A ratio in a single frame is of a shorter time than any window. */
    bool is_first_frame = window->accumulator.time_ns == window->start_ns;
    return is_first_frame && summary->record->numerator != COLUMN_NONE
               ? NAN
               : summary_downsampled(summary);
}

static bool is_due(const struct window *window, int64_t length_ns, int64_t now_ns)
{
    int64_t period_ns = window->meter->period_ns,
            elapsed_ns = window->accumulator.time_ns - window->start_ns;
    if (window->start_ns == 0)
        return false;
    if (elapsed_ns == 0) /* a slow writer's first frame need not wait for its second */
        return !window->has_values && (period_ns == 0 || period_ns >= SECOND);
    return (period_ns > 0 ? elapsed_ns : now_ns - window->closed_at_ns) >= length_ns;
}

bool window_advance(struct window *window, int64_t length_ns)
{
    const struct prony_meter *meter = window->meter;
    int64_t now_ns = monotonic_ns();
    bool was_stale = window->stale;
    add_frames(window);
    int64_t last_ns = window->accumulator.time_ns;
    window->stale = meter_staleness(
        meter, last_ns && last_ns < now_ns - STALE_GRACE ? last_ns + STALE_GRACE : 0);
    if (!is_due(window, length_ns, now_ns))
        return window->stale != was_stale;

    for (size_t i = 0; i < meter->ring.columns; i++)
        window->values[i] = column_value(window, &window->accumulator.columns[i]);
    window->start_ns = last_ns;
    window->closed_at_ns = now_ns;
    window->has_values = true;
    return true;
}
