/* Reads a recording, or another program's log, a row at a time and in constant memory. */
#pragma once

#include "board/format.h"
#include "output/json.h"
#include "recording/reader_cells.h"
#include "recording/reader_lines.h"

enum { READER_MAX_METERS = 16384 };

struct reader_options {
    const char *time_column; /* NULL finds it by its name */
    int64_t interval_ns;     /* for turbostat's output without times; else 0 */
};

/* A file's metadata. Unknown fields are empty or 0; an unknown origin is NAN. */
struct recording_metadata {
    const char *format;
    double origin_s; /* time 0, in seconds since 1970 */
    char model_name[128], host[80], command[1024];
    size_t cpu_count;
    double base_mhz;
};

struct sample {
    size_t meter;
    double time_s;
    double value; /* a counter's total; NAN where the file says that it is unknown */
};

/* Lines or cells that were left out: how many, and the first. */
struct skipped_input {
    size_t count, line;
    char text[64];
};

struct reader {
    struct recording_metadata provenance;
    struct meter_record *meters; /* more may come with any row */
    size_t meter_count;

    /* The current row. Its time never decreases. */
    double time_s;
    struct sample *samples;
    size_t sample_count;

    /* For the importers. */
    struct reader_options options;
    struct lines lines;
    struct cells cells;
    json_t *indices; /* of the meters, by name */
    struct skipped_input skipped_lines, skipped_cells;
    json_t *warnings; /* an array of sentences, complete once the last row has been read */

    const struct importer *importer;
    void *state;
    size_t sample_capacity;
};

/* Recognises the format and reads the first row; a file with none is an error. Close the reader
 * even where this fails. */
int reader_open(struct reader *reader, const char *path, const struct reader_options *options);
void reader_close(struct reader *reader);

/* Returns 1 with the next row, 0 at the end, or a negative errno. */
int reader_next(struct reader *reader);
