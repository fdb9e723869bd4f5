/* A format is one file with one constant descriptor, listed in reader.c. */
#pragma once

#include "base/error.h"
#include "recording/reader.h"

struct importer {
    size_t state_size; /* zeroed at the start */

    /* Each importer gets a copy of every line until one of them finds its first data row. Returns 1
     * for that row, 0 to continue, or a negative errno. */
    int (*recognise)(struct reader *reader, void *state, char *line);

    /* Parses that line and each later one. Returns 1 for a row, 0 for none, or a negative errno. */
    int (*read)(struct reader *reader, void *state, char *line);

    void (*release)(void *state);
};

extern const struct importer csv_importer, turbostat_importer, perf_importer;

/* Returns the named meter's index, or a negative errno above READER_MAX_METERS. A new meter starts
 * as a measured gauge, with the unit that its name ends in. */
int reader_meter(struct reader *reader, const char *name, const char *source);

void reader_emit(struct reader *reader, size_t meter, double time_s, double value);
void reader_skip(const struct reader *reader, struct skipped_input *skipped, const char *text);
void reader_warn(struct reader *reader, const char *sentence);

/* Fails with the file's name and the line's number before the message. */
#define fail_at_line(reader, ...) (error_set(__VA_ARGS__), as_failure(reader_locate_error(reader)))
int reader_locate_error(const struct reader *reader);

/* Numbers the keys of a JSON object from 0, in the order in which they are first seen. */
size_t ordinal_of(json_t **seen, const char *key);

/* Copies whole characters only, and takes bytes that are not UTF-8 as Latin-1. */
void copy_as_utf8(char *buffer, size_t size, const char *text);
