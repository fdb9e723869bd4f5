#include "board/cursor.h"

#include "base/error.h"

#include <stdlib.h>

/* Each attempt skips ahead, so only a damaged ring uses them all. */
enum { NEXT_ATTEMPTS = 16 };

static bool is_on_ring_of(const struct prony_cursor *cursor, const struct prony_meter *meter)
{
    return meter->section && cursor->generation == meter->section->copy->generation &&
           cursor->ring_offset == meter->ring.offset;
}

static int move_to_ring(struct prony_cursor *cursor)
{
    const struct prony_meter *meter = cursor->meter;
    uint64_t *buffer = calloc(2 * meter->ring.columns, sizeof *buffer);
    if (!buffer)
        return fail_no_memory();
    free(cursor->buffer);
    cursor->buffer = cursor->words = buffer;
    cursor->spare = buffer + meter->ring.columns;
    cursor->restarted = cursor->ring_offset != 0;
    cursor->has_frame = false;
    cursor->next = 0;
    cursor->generation = meter->section->copy->generation;
    cursor->ring_offset = meter->ring.offset;
    return 0;
}

int prony_cursor_open(const struct prony_meter *meter, struct prony_cursor **result)
{
    struct prony_cursor *cursor = calloc(1, sizeof *cursor);
    if (!cursor)
        return fail_no_memory();
    cursor->meter = meter;
    if (meter->section && move_to_ring(cursor) < 0) {
        free(cursor);
        return -ENOMEM;
    }
    cursor->next = meter->section ? ring_newest(&meter->ring) : 0;
    *result = cursor;
    return 0;
}

void prony_cursor_close(struct prony_cursor *cursor)
{
    if (!cursor)
        return;
    free(cursor->buffer);
    free(cursor);
}

void cursor_rewind(struct prony_cursor *cursor)
{
    cursor->next = 0;
}

int prony_cursor_next(struct prony_cursor *cursor, struct prony_reading *reading)
{
    const struct prony_meter *meter = cursor->meter;
    const struct ring *ring = &meter->ring;
    if (!meter->section)
        return 0;
    if (!is_on_ring_of(cursor, meter) && move_to_ring(cursor) < 0)
        return -ENOMEM;

    for (int attempt = 0; attempt < NEXT_ATTEMPTS; attempt++) {
        uint64_t newest = ring_newest(ring), oldest = ring_oldest(ring, newest);
        if (attempt > 0) /* overrun: skip well ahead of the writer */
            oldest += (newest - oldest) / 2;
        uint64_t sequence = cursor->next > oldest ? cursor->next : oldest;
        if (sequence > newest)
            return 0;

        int64_t time_ns;
        uint64_t *words = cursor->spare;
        if (!ring_read(ring, sequence, 0, ring->columns, &time_ns, words))
            continue;
        cursor->spare = cursor->words;
        cursor->words = words;
        cursor->has_frame = true;
        cursor->next = sequence + 1;
        *reading = (struct prony_reading){
            .value = word_value(&meter->record, words[meter->column]),
            .time_ns = time_ns,
            .sequence = sequence,
            .flags = meter_staleness(meter, sequence == newest ? time_ns : 0) |
                     (cursor->restarted ? PRONY_RESTARTED : 0),
        };
        cursor->restarted = false;
        return 1;
    }
    return 0;
}

double prony_cursor_value(const struct prony_cursor *cursor, const struct prony_meter *meter)
{
    if (!cursor->has_frame || !is_on_ring_of(cursor, meter) ||
        meter->section != cursor->meter->section)
        return NAN;
    return word_value(&meter->record, cursor->words[meter->column]);
}
