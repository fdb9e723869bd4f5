#include "log/columns.h"

#include "util/alloc.h"

#include <stdlib.h>

#define NOT_IN_ROW SIZE_MAX

struct log_column {
    /* The fields that every row uses come first. */
    uint64_t generation; /* of the writer that fills it */
    size_t index;        /* in the row */
    uint64_t total, offset;
    bool is_counter, needs_offset, is_bound;
    struct meter_record record;
};

static int compare_columns(const void *a, const void *b)
{
    return strverscmp((*(struct log_column *const *)a)->record.name,
                      (*(struct log_column *const *)b)->record.name);
}

static int compare_name_to_column(const void *name, const void *column)
{
    return strverscmp(name, (*(struct log_column *const *)column)->record.name);
}

static bool have_same_numbers(const struct meter_record *a, const struct meter_record *b)
{
    return a->kind == b->kind && a->scale == b->scale && strcmp(a->unit, b->unit) == 0;
}

static bool have_same_description(const struct meter_record *a, const struct meter_record *b)
{
    return have_same_numbers(a, b) && a->quality == b->quality && a->low == b->low &&
           a->high == b->high && strcmp(a->source, b->source) == 0;
}

static void bind_column(struct log_column *column, const struct frame_stream *stream)
{
    if (column->generation != stream->generation) {
        column->generation = stream->generation;
        column->offset = column->total;
        /* What a writer counted before we began to read it must not appear as a jump. */
        column->needs_offset = column->total > 0 && !stream->saw_start;
    }
    column->is_bound = true;
}

static struct log_column *column_for(struct log_table *table, size_t sorted,
                                     const struct meter_record *record)
{
    struct log_column **found = sorted ? bsearch(record->name, table->columns, sorted,
                                                 sizeof *table->columns, compare_name_to_column)
                                       : NULL;
    struct log_column *column = found ? *found : NULL;
    if (column && column->index != NOT_IN_ROW && have_same_description(&column->record, record))
        return column;
    if (table->row && !recording_writer_can_rotate(table->writer))
        return NULL;

    if (!column)
        column = *PUSH(table->columns, table->count) = must(calloc(1, sizeof *column));
    if (!have_same_numbers(&column->record, record))
        column->total = 0;
    column->record = *record;
    column->is_counter = record->kind == PRONY_COUNTER;
    table->has_changed = true;
    return column;
}

size_t log_table_bind(struct log_table *table, const struct frame_stream *stream,
                      struct column_link *links, size_t count)
{
    size_t sorted = table->count, left_out = 0;
    for (struct column_link *link = links; link < links + count; link++) {
        if ((link->to = column_for(table, sorted, &stream->records[link->from])))
            bind_column(link->to, stream);
        else
            left_out++;
    }
    if (table->count > sorted)
        qsort(table->columns, table->count, sizeof *table->columns, compare_columns);
    return left_out;
}

static void clear_row(struct log_table *table)
{
    static_assert(WORD_UNKNOWN == UINT64_MAX, "all its bytes are alike");
    memset(table->row, 0xff, table->width * sizeof *table->row);
}

static void lay_out(struct log_table *table)
{
    struct meter_record *records = must(calloc(table->count, sizeof *records));
    table->width = 0;
    for (size_t i = 0; i < table->count; i++) {
        struct log_column *column = table->columns[i];
        column->index = column->is_bound ? table->width++ : NOT_IN_ROW;
        if (column->is_bound)
            records[column->index] = column->record;
    }
    recording_writer_set_meters(table->writer, records, table->width);
    free(records);
    table->row = must(reallocarray(table->row, table->count, sizeof *table->row));
    clear_row(table);
}

void log_table_rebuild(struct log_table *table)
{
    if (table->has_changed)
        lay_out(table);
    table->has_changed = false;
    for (size_t i = 0; i < table->count; i++)
        table->columns[i]->is_bound = false;
}

static inline uint64_t running_total(struct log_column *column, uint64_t word)
{
    if (column->needs_offset)
        column->offset = column->total - word;
    column->needs_offset = false;
    return column->total = word + column->offset;
}

bool log_table_fill(struct log_table *table, const struct frame_stream *stream,
                    const struct column_link *links, size_t count)
{
    bool has_columns = false;
    for (const struct column_link *link = links; link < links + count; link++) {
        struct log_column *column = link->to;
        uint64_t word = stream->head[link->from];
        if (!column || column->generation != stream->generation)
            continue;
        has_columns = true;
        if (word != WORD_UNKNOWN)
            table->row[column->index] = column->is_counter ? running_total(column, word) : word;
    }
    return has_columns;
}

int log_table_write(struct log_table *table, int64_t time_ns)
{
    int status = recording_writer_add_row(table->writer, time_ns, table->row);
    clear_row(table);
    return status;
}

void log_table_close(struct log_table *table)
{
    for (size_t i = 0; i < table->count; i++)
        free(table->columns[i]);
    free(table->columns);
    free(table->row);
}
