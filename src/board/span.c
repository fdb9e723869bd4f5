#include "board/span.h"

#include "base/array.h"
#include "base/error.h"
#include "board/board.h"

#include <stdlib.h>

static int compare_places(const void *a, const void *b)
{
    const struct prony_meter *left = ((const struct span_meter *)a)->meter;
    const struct prony_meter *right = ((const struct span_meter *)b)->meter;
    if (left->ring.data != right->ring.data)
        return (uintptr_t)left->ring.data < (uintptr_t)right->ring.data ? -1 : 1;
    return (int)left->column - (int)right->column;
}

static int open_rings(struct span *span)
{
    struct span_ring *ring = NULL;
    for (size_t i = 0; i < span->count; i++) {
        const struct prony_meter *meter = span->meters[i].meter;
        if (!ring || meter->ring.data != ring->cursor->meter->ring.data) {
            if (!(ring = APPEND(span->rings, span->ring_count)))
                return fail_no_memory();
            int status = prony_cursor_open(meter, &ring->cursor);
            if (status < 0)
                return status;
            cursor_rewind(ring->cursor);
            ring->first = i;
        }
        ring->count++;
    }
    return 0;
}

int span_open(struct span *span, const struct prony_board *board)
{
    *span = (struct span){.meters = calloc(board_meter_count(board) + 1, sizeof *span->meters)};
    if (!span->meters)
        return fail_no_memory();
    const struct prony_meter *meter;
    for (size_t i = 0; (meter = prony_board_meter(board, i)); i++)
        if (meter->section)
            span->meters[span->count++].meter = meter;
    qsort(span->meters, span->count, sizeof *span->meters, compare_places);

    int status = open_rings(span);
    if (status < 0)
        span_close(span);
    return status;
}

void span_close(struct span *span)
{
    for (size_t i = 0; i < span->ring_count; i++)
        prony_cursor_close(span->rings[i].cursor);
    free(span->rings);
    free(span->meters);
    *span = (struct span){0};
}

static void take_point(struct span_meter *entry, struct ratio_point point)
{
    entry->first = entry->started ? entry->first : point;
    entry->last = point;
    entry->started = true;
}

static void take_value(struct span_meter *entry, double value)
{
    double *recent = entry->recent;
    recent[2] = recent[1];
    recent[1] = recent[0];
    recent[0] = value;
    running_stats_add(&entry->values, value);
    if (entry->values.count >= LENGTH(entry->recent))
        running_stats_add(&entry->steady, median_of_three(recent[0], recent[1], recent[2]));
}

static void take_frame(struct span_meter *entry, const uint64_t *words, int64_t time_ns)
{
    const struct meter_record *record = &entry->meter->record;
    uint64_t word = words[entry->meter->column];
    struct ratio_point point;

    entry->known = !isnan(word_value(record, word));
    bool has_risen = entry->last.numerator != entry->first.numerator;
    entry->gaps += !entry->known && (has_risen || entry->values.count > 0);
    if (entry->known && record->kind == PRONY_COUNTER)
        take_point(entry, (struct ratio_point){word, (uint64_t)time_ns});
    else if (entry->known)
        take_value(entry, gauge_value(word));
    if (record->numerator != COLUMN_NONE && ratio_point_of(record, words, time_ns, &point))
        take_point(entry, point);
}

void span_drain(struct span *span)
{
    struct prony_reading frame;
    for (const struct span_ring *ring = span->rings; ring < span->rings + span->ring_count; ring++)
        while (prony_cursor_next(ring->cursor, &frame) > 0)
            for (size_t i = ring->first; i < ring->first + ring->count; i++)
                take_frame(&span->meters[i], ring->cursor->words, frame.time_ns);
}

const struct span_meter *span_find(const struct span *span, const char *name)
{
    for (size_t i = 0; i < span->count; i++)
        if (strcmp(span->meters[i].meter->record.name, name) == 0)
            return &span->meters[i];
    return NULL;
}

double span_value(const struct span_meter *entry)
{
    const struct meter_record *record = &entry->meter->record;
    if (record->kind == PRONY_COUNTER) {
        /* Every counter is 0 at first. One that was never heard of again has told nothing. */
        uint64_t steps = entry->last.numerator - entry->first.numerator;
        return steps > 0 || (entry->known && entry->last.denominator > entry->first.denominator)
                   ? (double)steps * record->scale
                   : NAN;
    }
    if (record->numerator != COLUMN_NONE)
        return ratio_between(record, entry->meter->columns, entry->first, entry->last);
    return entry->values.count > 0 ? entry->values.mean : NAN;
}
