#include "board/meter.h"

#include "base/clock.h"
#include "base/error.h"

/* A seqlock read fails only if the writer wraps around the whole ring buffer meanwhile. */
enum { READ_ATTEMPTS = 16 };

enum { STALE_PERIODS = 3 };
#define STALE_GRACE (100 * MILLISECOND)

const char *prony_meter_name(const struct prony_meter *meter)
{
    return meter->record.name;
}

const char *prony_meter_unit(const struct prony_meter *meter)
{
    return meter->record.unit;
}

const char *prony_meter_source(const struct prony_meter *meter)
{
    return meter->record.source;
}

enum prony_kind prony_meter_kind(const struct prony_meter *meter)
{
    return meter->record.kind;
}

enum prony_quality prony_meter_quality(const struct prony_meter *meter)
{
    return meter->record.quality;
}

int64_t prony_meter_period_ns(const struct prony_meter *meter)
{
    return meter->period_ns;
}

static inline bool has_ended(const struct section *section)
{
    return !section || section->dead ||
           atomic_load_explicit(&section->header->closed, memory_order_relaxed);
}

uint64_t meter_staleness(const struct prony_meter *meter, int64_t time_ns)
{
    if (has_ended(meter->section))
        return PRONY_STALE;
    if (meter->period_ns == 0 || time_ns == 0)
        return 0;
    /* The coarse clock is a plain load from the vDSO, whatever the clock source. */
    int64_t age_ns = clock_ns(CLOCK_MONOTONIC_COARSE) - time_ns;
    return age_ns > STALE_PERIODS * meter->period_ns + STALE_GRACE ? PRONY_STALE : 0;
}

static inline struct prony_reading read_newest(const struct prony_meter *meter)
{
    for (int attempt = 0; meter->section && attempt < READ_ATTEMPTS; attempt++) {
        uint64_t sequence = ring_newest(&meter->ring), word;
        int64_t time_ns;
        if (ring_read(&meter->ring, sequence, meter->column, 1, &time_ns, &word))
            return (struct prony_reading){word_value(&meter->record, word), time_ns, sequence};
    }
    return (struct prony_reading){.value = NAN};
}

double prony_meter_value(const struct prony_meter *meter)
{
    return has_ended(meter->section) ? NAN : read_newest(meter).value;
}

int prony_meter_read(const struct prony_meter *meter, struct prony_reading *reading)
{
    struct prony_reading newest = read_newest(meter);
    reading->value = newest.value;
    reading->time_ns = newest.time_ns;
    reading->sequence = newest.sequence;
    reading->flags = meter_staleness(meter, newest.time_ns);
    return isnan(newest.value) ? -ENODATA : 0;
}

static bool is_known_point(struct ratio_point point)
{
    return point.numerator != WORD_UNKNOWN && point.denominator != WORD_UNKNOWN;
}

bool ratio_point_of(const struct meter_record *ratio, const uint64_t *words, int64_t time_ns,
                    struct ratio_point *point)
{
    struct ratio_point here = {
        .numerator = words[ratio->numerator],
        .denominator =
            ratio->denominator == COLUMN_TIME ? (uint64_t)time_ns : words[ratio->denominator],
    };
    if (is_known_point(here))
        *point = here;
    return is_known_point(here);
}

double ratio_of_points(double factor, double numerator_scale, double denominator_scale,
                       struct ratio_point from, struct ratio_point to)
{
    if (to.denominator <= from.denominator || to.numerator < from.numerator)
        return NAN;
    return factor * (double)(to.numerator - from.numerator) * numerator_scale /
           ((double)(to.denominator - from.denominator) * denominator_scale);
}

double ratio_between(const struct meter_record *ratio, const struct meter_record *columns,
                     struct ratio_point from, struct ratio_point to)
{
    double below = ratio->denominator == COLUMN_TIME ? 1e-9 : columns[ratio->denominator].scale;
    return ratio_of_points(ratio->factor, columns[ratio->numerator].scale, below, from, to);
}

/* Walks back from a frame, reading one column or, for a ratio, two. */
struct reverse_scan {
    const struct ring *ring;
    uint64_t sequence;
    int64_t since_ns;
    size_t frames;
};

static bool step_back(struct reverse_scan *scan, int32_t above, int32_t below,
                      struct ratio_point *point)
{
    int64_t time_ns;
    if (scan->frames > scan->ring->mask ||
        !ring_read(scan->ring, scan->sequence, (size_t)above, 1, &time_ns, &point->numerator))
        return false;
    point->denominator = (uint64_t)time_ns;
    if (below >= 0 &&
        !ring_read(scan->ring, scan->sequence, (size_t)below, 1, &time_ns, &point->denominator))
        return false;

    /* The frame at or before the span's start is the last that is needed. */
    scan->sequence = scan->frames++ > 0 && time_ns <= scan->since_ns ? 0 : scan->sequence - 1;
    return true;
}

static double average_ratio(struct reverse_scan *scan, const struct meter_record *ratio,
                            const struct meter_record *columns)
{
    struct ratio_point point, first = {0}, last = {0};
    for (bool found = false; step_back(scan, ratio->numerator, ratio->denominator, &point);) {
        if (!is_known_point(point))
            continue;
        first = point;
        last = found ? last : point;
        found = true;
    }
    return ratio_between(ratio, columns, first, last);
}

static double average_gauge(struct reverse_scan *scan, size_t column)
{
    struct ratio_point point;
    double sum = 0, count = 0;
    while (step_back(scan, (int32_t)column, COLUMN_TIME, &point)) {
        double value = gauge_value(point.numerator);
        if (!isnan(value) && (scan->frames == 1 || (int64_t)point.denominator > scan->since_ns)) {
            sum += value;
            count++;
        }
    }
    return count > 0 ? sum / count : NAN;
}

int prony_meter_average(const struct prony_meter *meter, int64_t span_ns,
                        struct prony_reading *reading)
{
    prony_meter_read(meter, reading);
    if (reading->sequence == 0)
        return -ENODATA;

    struct reverse_scan scan = {
        .ring = &meter->ring,
        .sequence = reading->sequence,
        .since_ns = reading->time_ns - (span_ns > 0 ? span_ns : 0),
    };
    if (meter->record.kind == PRONY_COUNTER) {
        struct meter_record rate = {
            .numerator = (int32_t)meter->column, .denominator = COLUMN_TIME, .factor = 1};
        reading->value = average_ratio(&scan, &rate, meter->columns);
    } else if (meter->record.numerator != COLUMN_NONE) {
        reading->value = average_ratio(&scan, &meter->record, meter->columns);
    } else {
        reading->value = average_gauge(&scan, meter->column);
    }
    return isnan(reading->value) ? -ENODATA : 0;
}

bool meter_is_alive(const struct prony_meter *meter)
{
    struct prony_reading reading = {.flags = PRONY_STALE};
    if (meter)
        prony_meter_read(meter, &reading);
    return !(reading.flags & PRONY_STALE);
}
