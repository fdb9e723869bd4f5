#include "board/counter_at.h"

#include "board/ring_search.h"

struct point {
    int64_t time_ns;
    uint64_t word;
};

static bool read_point(const struct prony_meter *meter, uint64_t sequence, struct point *point)
{
    return ring_read(&meter->ring, sequence, meter->column, 1, &point->time_ns, &point->word) &&
           point->word != WORD_UNKNOWN;
}

/* The rise in `length_ns` at the rate between two points, but no more than `most`. */
static uint64_t rise_at_rate(struct point from, struct point to, int64_t length_ns, uint64_t most)
{
    if (to.word < from.word || to.time_ns <= from.time_ns)
        return 0;
    double steps =
        (double)(to.word - from.word) * (double)length_ns / (double)(to.time_ns - from.time_ns);
    return steps < (double)most ? (uint64_t)steps : most;
}

uint64_t counter_at(const struct prony_meter *meter, int64_t time_ns, enum interpolation moment)
{
    uint64_t sequence = ring_search(&meter->ring, time_ns);
    struct point before, after, outside;
    if (!read_point(meter, sequence, &before))
        return WORD_UNKNOWN;
    if (before.time_ns >= time_ns)
        return before.word;
    if (!read_point(meter, sequence + 1, &after) || after.word < before.word)
        return WORD_UNKNOWN;

    uint64_t whole = after.word - before.word;
    if (moment == AT_START && read_point(meter, sequence - 1, &outside))
        return before.word + rise_at_rate(outside, before, time_ns - before.time_ns, whole);
    if (moment == AT_END && read_point(meter, sequence + 2, &outside))
        return after.word - rise_at_rate(after, outside, after.time_ns - time_ns, whole);
    return before.word + rise_at_rate(before, after, time_ns - before.time_ns, whole);
}
