/* Folds a run of one ring's frames into a single frame, for readers that want a slower rhythm. */
#pragma once

#include "board/meter.h"

struct fold_column;

struct fold {
    const struct meter_record *records;
    size_t count;
    struct fold_column *columns;
    size_t frames;   /* since the last was taken */
    int64_t time_ns; /* of the newest */
    uint64_t *words; /* the result, after fold_take() */
};

/* `records` are those of the whole ring, and must last. */
void fold_open(struct fold *fold, const struct meter_record *records, size_t count);
void fold_close(struct fold *fold);

void fold_add(struct fold *fold, const uint64_t *words, int64_t time_ns);

/* Ends a run of one frame or more. A counter is as in the newest frame, a ratio comes from the
 * counters under it, and any other gauge is the mean of its known values. */
void fold_take(struct fold *fold);
