#include "live/window.h"

#include "base/clock.h"
#include "util/alloc.h"

#include <stdlib.h>

/* A mean over a second is not spoiled by a writer that a busy machine holds up for a moment. */
#define PATIENCE SECOND

struct window *window_open(const struct prony_meter *meter)
{
    size_t count = meter->ring.columns;
    struct window *window = must(malloc(sizeof *window));
    *window = (struct window){
        .meter = meter,
        .data = meter->ring.data,
        .generation = meter->section->copy->generation,
        .columns = must(calloc(count, sizeof *window->columns)),
        .edge = must(calloc(count, sizeof *window->edge)),
        .last = must(calloc(count, sizeof *window->last)),
        .spare = must(calloc(count, sizeof *window->spare)),
    };
    return window;
}

void window_close(struct window *window)
{
    free(window->columns);
    free(window->edge);
    free(window->last);
    free(window->spare);
    free(window);
}

bool window_covers(const struct window *window, const struct prony_meter *meter)
{
    return window->data == meter->ring.data &&
           window->generation == meter->section->copy->generation;
}

static void take_frame(struct window *window, int64_t time_ns)
{
    const struct prony_meter *meter = window->meter;
    uint64_t *words = window->spare;
    window->spare = window->last;
    window->last = words;
    window->last_ns = time_ns;
    if (window->edge_ns == 0) {
        memcpy(window->edge, words, meter->ring.columns * sizeof *words);
        window->edge_ns = time_ns;
        return;
    }
    for (size_t i = 0; i < meter->ring.columns; i++) {
        double value = gauge_value(words[i]);
        if (meter->columns[i].kind == PRONY_GAUGE && !isnan(value)) {
            window->columns[i].sum += value;
            window->columns[i].count++;
        }
    }
}

/* Up to the frame that is newest now, so that the fastest writer cannot keep us here. */
static void take_frames(struct window *window)
{
    const struct ring *ring = &window->meter->ring;
    uint64_t newest = ring_newest(ring), oldest = ring_oldest(ring, newest);
    uint64_t sequence = window->next > oldest ? window->next : oldest;
    for (uint64_t left = sequence <= newest ? newest - sequence + 1 : 0; left > 0; left--) {
        int64_t time_ns;
        if (ring_read(ring, sequence++, 0, ring->columns, &time_ns, window->spare))
            take_frame(window, time_ns);
    }
    window->next = sequence;
}

static double column_value(const struct window *window, size_t index)
{
    const struct meter_record *records = window->meter->columns, *record = &records[index];
    const struct window_column *column = &window->columns[index];
    double latest = word_value(record, window->last[index]);
    if (record->numerator != COLUMN_NONE) {
        struct ratio_point from, to;
        return ratio_point_of(record, window->edge, window->edge_ns, &from) &&
                       ratio_point_of(record, window->last, window->last_ns, &to)
                   ? ratio_between(record, records, from, to)
                   : NAN;
    }
    /* With no rhythm, a value holds until the next, and a mean of frames would mean nothing. */
    bool has_mean = column->count > 0 && window->meter->period_ns > 0 && !isnan(latest);
    return has_mean ? column->sum / column->count : latest;
}

static bool is_due(const struct window *window, int64_t grain_ns, int64_t now_ns)
{
    int64_t period_ns = window->meter->period_ns, length_ns = window->last_ns - window->edge_ns;
    if (window->last_ns == 0)
        return false;
    if (length_ns == 0) /* a slow writer's first frame need not wait for its second */
        return !window->has_values && (period_ns == 0 || period_ns >= SECOND);
    return (period_ns > 0 ? length_ns : now_ns - window->closed_at_ns) >= grain_ns;
}

bool window_advance(struct window *window, int64_t grain_ns)
{
    const struct prony_meter *meter = window->meter;
    int64_t now_ns = monotonic_ns();
    bool was_stale = window->stale;
    take_frames(window);
    window->stale = meter_staleness(meter, window->last_ns < now_ns - PATIENCE && window->last_ns
                                               ? window->last_ns + PATIENCE
                                               : 0);
    if (!is_due(window, grain_ns, now_ns))
        return window->stale != was_stale;

    for (size_t i = 0; i < meter->ring.columns; i++)
        window->columns[i] = (struct window_column){.value = column_value(window, i)};
    memcpy(window->edge, window->last, meter->ring.columns * sizeof *window->edge);
    window->edge_ns = window->last_ns;
    window->closed_at_ns = now_ns;
    window->has_values = true;
    return true;
}
