#include "client/accumulator.h"

#include "base/array.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/statistics.h"

#include <stdlib.h>

static bool is_ratio(const struct meter_record *record)
{
    return record->numerator != COLUMN_NONE;
}

static bool is_over_time(const struct meter_record *record)
{
    return !is_ratio(record) || record->denominator == COLUMN_TIME;
}

static bool spans_frames(const struct meter_summary *summary)
{
    return summary->last.denominator != summary->first.denominator;
}

double summary_value(const struct meter_summary *summary)
{
    if (!summary)
        return NAN;
    const struct meter_record *record = summary->record;
    if (record->kind == PRONY_COUNTER) {
        /* Every counter is 0 at first. One that was never known again has told nothing. */
        uint64_t steps = summary->last.numerator - summary->first.numerator;
        return steps > 0 || (summary->known && spans_frames(summary))
                   ? (double)steps * record->scale
                   : NAN;
    }
    if (is_ratio(record) && spans_frames(summary))
        return ratio_between(record, summary->ring_records, summary->first, summary->last);
    return summary->count > 0 ? summary->sum / (double)summary->count : NAN;
}

double summary_over_time(const struct meter_summary *summary)
{
    bool is_level = summary && summary->count > 1 && !is_ratio(summary->record);
    return is_level ? weighted_mean_value(summary->by_time) : summary_value(summary);
}

double summary_latest(const struct meter_summary *summary)
{
    if (!summary || !summary->known)
        return NAN;
    if (summary->record->kind == PRONY_COUNTER)
        return word_value(summary->record, summary->last.numerator);
    return summary->count > 0 ? summary->recent[0] : NAN;
}

double summary_seconds(const struct meter_summary *summary)
{
    return summary ? seconds_of((int64_t)(summary->last.denominator - summary->first.denominator))
                   : NAN;
}

double summary_downsampled(const struct meter_summary *summary)
{
    const struct meter_record *record = summary->record;
    if (record->kind == PRONY_COUNTER)
        return summary_latest(summary);
    bool is_partial = !summary->known_first || !summary->known;
    return is_ratio(record) && is_over_time(record) && is_partial ? NAN : summary_value(summary);
}

int accumulator_open(struct accumulator *accumulator, const struct meter_record *records,
                     size_t count)
{
    *accumulator = (struct accumulator){calloc(count, sizeof *accumulator->columns)};
    if (!accumulator->columns)
        return fail_no_memory();
    for (accumulator->count = count; count-- > 0;)
        accumulator->columns[count] = (struct meter_summary){&records[count], records};
    return 0;
}

void accumulator_close(struct accumulator *accumulator)
{
    free(accumulator->columns);
}

static void add_gauge_value(struct meter_summary *summary, double value, double step_s)
{
    double *recent = summary->recent;
    if (summary->count == 1)
        weighted_mean_add(&summary->by_time, recent[0], sample_span(true, NAN, step_s).before_s);
    if (summary->count > 0)
        weighted_mean_add(&summary->by_time, value, sample_span(true, step_s, NAN).before_s);
    recent[2] = recent[1];
    recent[1] = recent[0];
    recent[0] = value;
    summary->sum += value;
    if (++summary->count == 1 || value > summary->max)
        summary->max = value;
    if (summary->count < LENGTH(summary->recent))
        return;

    double steady = median_of_three(recent[0], recent[1], recent[2]);
    if (summary->count == LENGTH(summary->recent) || steady < summary->steady_min)
        summary->steady_min = steady;
    if (summary->count == LENGTH(summary->recent) || steady > summary->steady_max)
        summary->steady_max = steady;
}

static void add_frame(struct meter_summary *summary, uint64_t word, const uint64_t *words,
                      int64_t time_ns, double step_s)
{
    const struct meter_record *record = summary->record;
    struct ratio_point point = {word, (uint64_t)time_ns};
    double value = word_value(record, word);
    summary->known =
        is_ratio(record) ? ratio_point_of(record, words, time_ns, &point) : !isnan(value);
    summary->gaps += !summary->known &&
                     (summary->last.numerator != summary->first.numerator || summary->count > 0);

    if (record->kind == PRONY_GAUGE && !isnan(value))
        add_gauge_value(summary, value, step_s);
    if (summary->known && (record->kind == PRONY_COUNTER || is_ratio(record))) {
        summary->first = summary->has_points ? summary->first : point;
        summary->last = point;
        summary->has_points = true;
    }
}

void accumulator_add(struct accumulator *accumulator, const uint64_t *words, int64_t time_ns)
{
    for (size_t i = 0; i < accumulator->count; i++) {
        struct meter_summary *summary = &accumulator->columns[i];
        add_frame(summary, words[i], words, time_ns, seconds_of(time_ns - accumulator->time_ns));
        if (accumulator->time_ns == 0)
            summary->known_first = summary->known;
    }
    accumulator->frames++;
    accumulator->time_ns = time_ns;
}

/* As in the sampler: a counter may have missed part of a gap, so a rate across one would read low.
 * A ratio of two counters would not. */
void accumulator_restart(struct accumulator *accumulator)
{
    for (size_t i = 0; i < accumulator->count; i++) {
        struct meter_summary *summary = &accumulator->columns[i];
        *summary = (struct meter_summary){
            .record = summary->record,
            .ring_records = summary->ring_records,
            .known = summary->known,
            .known_first = summary->known,
            .has_points = summary->has_points && (summary->known || !is_over_time(summary->record)),
            .first = summary->last,
            .last = summary->last,
        };
    }
    accumulator->frames = 0;
}

void accumulator_take_frame(struct accumulator *accumulator, uint64_t *words)
{
    for (size_t i = 0; i < accumulator->count; i++) {
        const struct meter_summary *summary = &accumulator->columns[i];
        if (summary->record->kind == PRONY_GAUGE)
            words[i] = gauge_word(summary_downsampled(summary));
        else /* a double would round a large total */
            words[i] = summary->known ? summary->last.numerator : WORD_UNKNOWN;
    }
    accumulator_restart(accumulator);
}

static struct ring_reading *ring_of(const struct board_accumulator *accumulator,
                                    const struct prony_meter *meter)
{
    for (size_t i = 0; meter && meter->section && i < accumulator->ring_count; i++)
        if (accumulator->rings[i].cursor->meter->ring.data == meter->ring.data)
            return &accumulator->rings[i];
    return NULL;
}

static int add_ring(struct board_accumulator *accumulator, const struct prony_meter *meter)
{
    struct ring_reading *ring = APPEND(accumulator->rings, accumulator->ring_count);
    int status = ring ? prony_cursor_open(meter, &ring->cursor) : fail_no_memory();
    if (status < 0)
        return status;
    cursor_rewind(ring->cursor);
    return accumulator_open(&ring->accumulator, meter->columns, meter->ring.columns);
}

int board_accumulator_open(struct board_accumulator *accumulator, const struct prony_board *board)
{
    *accumulator = (struct board_accumulator){.board = board};
    const struct prony_meter *meter;
    int status = 0;
    for (size_t i = 0; status == 0 && (meter = prony_board_meter(board, i)); i++)
        if (meter->section && !ring_of(accumulator, meter))
            status = add_ring(accumulator, meter);
    if (status < 0)
        board_accumulator_close(accumulator);
    return status;
}

void board_accumulator_close(struct board_accumulator *accumulator)
{
    for (size_t i = 0; i < accumulator->ring_count; i++) {
        prony_cursor_close(accumulator->rings[i].cursor);
        accumulator_close(&accumulator->rings[i].accumulator);
    }
    free(accumulator->rings);
    *accumulator = (struct board_accumulator){0};
}

void board_accumulator_update(struct board_accumulator *accumulator)
{
    struct prony_reading frame;
    for (size_t i = 0; i < accumulator->ring_count; i++) {
        struct ring_reading *ring = &accumulator->rings[i];
        while (prony_cursor_next(ring->cursor, &frame) > 0)
            accumulator_add(&ring->accumulator, ring->cursor->words, frame.time_ns);
    }
}

void board_accumulator_restart(struct board_accumulator *accumulator)
{
    for (size_t i = 0; i < accumulator->ring_count; i++)
        accumulator_restart(&accumulator->rings[i].accumulator);
}

const struct meter_summary *board_accumulator_find(const struct board_accumulator *accumulator,
                                                   const char *name)
{
    const struct prony_meter *meter =
        accumulator->board ? prony_board_find(accumulator->board, name) : NULL;
    const struct ring_reading *ring = ring_of(accumulator, meter);
    return ring ? &ring->accumulator.columns[meter->column] : NULL;
}
