/* A meter on the writing side. Every call takes NULL, which is what a source gets for a meter that
 * a better source already has, so that sources need not check. */
#pragma once

#include "board/meter.h"

struct source_context;

struct slot {
    struct meter_record record;
    struct source_context *context;

    /* Other slots that this one is made from, and that must be sampled if this one is. */
    struct slot **inputs;
    size_t input_count;
    struct slot *numerator, *denominator; /* of a ratio; no denominator means time */
    bool needed;
    int32_t column; /* in its ring, if it is needed */

    bool known;               /* in the frame that is being made */
    uint64_t word;            /* a counter's total, or a gauge's value */
    _Atomic uint64_t last;    /* the last known word, for other threads; at first WORD_UNKNOWN */
    _Atomic bool was_known;   /* in the last frame */
    struct ratio_point point; /* of a ratio, in the last frame that knew both its counters */
    bool has_point;
};

/* A counter rose by this many of its steps; 0 says that it is known to have stood still. */
static inline void slot_add(struct slot *slot, uint64_t steps)
{
    if (slot) {
        slot->word += steps;
        slot->known = true;
    }
}

static inline void slot_set(struct slot *slot, double value)
{
    if (slot) {
        slot->word = gauge_word(value);
        slot->known = slot->word != WORD_UNKNOWN;
    }
}

/* Follows one of the kernel's totals, which need not start at 0, and which may fall. */
struct total_tracker {
    struct slot *slot;
    uint64_t total;
    bool started;
};

static inline void track_total(struct total_tracker *tracker, uint64_t total)
{
    slot_add(tracker->slot,
             tracker->started && total > tracker->total ? total - tracker->total : 0);
    tracker->total = total;
    tracker->started = true;
}

/* A caveat that is shown with the figure, such as "user space only". */
void slot_note(struct slot *slot, const char *note);

/* Keeps `input` sampled for as long as `slot` is. */
void slot_depend(struct slot *slot, struct slot *input);
