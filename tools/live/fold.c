#include "live/fold.h"

#include "util/alloc.h"

#include <stdlib.h>

struct fold_column {
    double sum, known;
    struct ratio_point from, to;
    bool has_from, has_to;
};

void fold_open(struct fold *fold, const struct meter_record *records, size_t count)
{
    *fold = (struct fold){
        .records = records,
        .count = count,
        .columns = must(calloc(count, sizeof *fold->columns)),
        .words = must(calloc(count, sizeof *fold->words)),
    };
}

void fold_close(struct fold *fold)
{
    free(fold->columns);
    free(fold->words);
}

void fold_add(struct fold *fold, const uint64_t *words, int64_t time_ns)
{
    for (size_t i = 0; i < fold->count; i++) {
        const struct meter_record *record = &fold->records[i];
        struct fold_column *column = &fold->columns[i];
        if (record->kind == PRONY_COUNTER) {
            fold->words[i] = words[i];
            continue;
        }
        double value = gauge_value(words[i]);
        if (!isnan(value)) {
            column->sum += value;
            column->known++;
        }
        if (record->numerator != COLUMN_NONE)
            column->has_to |= ratio_point_of(record, words, time_ns, &column->to);
    }
    fold->frames++;
    fold->time_ns = time_ns;
}

void fold_take(struct fold *fold)
{
    for (size_t i = 0; i < fold->count; i++) {
        const struct meter_record *record = &fold->records[i];
        struct fold_column *column = &fold->columns[i];
        if (record->kind == PRONY_COUNTER)
            continue;
        double value = column->known > 0 ? column->sum / column->known : NAN;
        if (column->has_from && fold->frames > 1)
            value = ratio_between(record, fold->records, column->from, column->to);
        fold->words[i] = gauge_word(value);

        column->sum = column->known = 0;
        column->from = column->to;
        column->has_from = column->has_to;
    }
    fold->frames = 0;
}
