/* A recording's columns. They outlive the writers that fill them, and a counter continues from its
 * last value when another writer takes over. */
#pragma once

#include "log/frame_stream.h"
#include "recording/writer.h"

struct log_column;

/* From a column of a ring to one of the table. */
struct column_link {
    size_t from;
    struct log_column *to; /* NULL until it is bound, or if the column cannot be added */
};

struct log_table {
    struct recording_writer *writer;
    struct log_column **columns; /* all that there have been, in natural order of name */
    size_t count;
    uint64_t *row;
    size_t width;
    bool has_changed; /* since the writer was told of the columns */
};

void log_table_close(struct log_table *table);

/* Binds the links' columns to this stream. Returns how many must be left out, because they are new
 * and the recording cannot rotate to another file. */
size_t log_table_bind(struct log_table *table, const struct frame_stream *stream,
                      struct column_link *links, size_t count);

/* If binding changed the columns, lays them out again, with only those bound since last time. */
void log_table_rebuild(struct log_table *table);

/* Puts the stream's head in the row. False if none of its columns is in the recording. */
bool log_table_fill(struct log_table *table, const struct frame_stream *stream,
                    const struct column_link *links, size_t count);

/* Writes the row, and empties it. */
int log_table_write(struct log_table *table, int64_t time_ns);
