/* A recording's columns. They outlast the writers that fill them, and counters go on from where
 * they were when another writer takes over. */
#pragma once

#include "log/stream.h"
#include "recording/writer.h"

struct column;

/* From a column of a ring to one of the table. */
struct link {
    size_t from;
    struct column *to; /* NULL until it is adopted, and for good if there is no room for it */
};

struct table {
    struct recording_writer *writer;
    struct column **columns; /* all that there have been, in natural order of name */
    size_t count;
    uint64_t *row;
    size_t width;
    bool has_changed; /* since the writer was told of the columns */
};

void table_close(struct table *table);

/* Gives the links' columns to this stream. Returns how many must be left out, because they are new
 * and the recording cannot go on in another file. */
size_t table_adopt(struct table *table, const struct stream *stream, struct link *links,
                   size_t count);

/* If adoption changed the columns, lays them out anew, with only those adopted since last time. */
void table_settle(struct table *table);

/* Puts the stream's head in the row. False if none of its columns is in the recording. */
bool table_fill(struct table *table, const struct stream *stream, const struct link *links,
                size_t count);

/* Writes the row, and empties it. */
int table_write(struct table *table, int64_t time_ns);
