/* Reads a recording, or another program's log, a row at a time and in constant memory. */
#pragma once

#include "base/error.h"
#include "board/format.h"
#include "output/json.h"
#include "recording/reader_cells.h"
#include "recording/reader_lines.h"
#include "recording/reader_time.h"
#include "recording/region_row.h"

enum { READER_MAX_METERS = 16384, IMPORTER_COUNT = 3 };

/* What settles a file that can be read in two ways. Zero leaves each to the file. */
struct reader_options {
    const char *time_column;
    int64_t interval_ns;         /* for turbostat's output without times */
    const char *const *keys;     /* columns that tell series apart; or "position", or "none" */
    const char *const *counters; /* columns that are running totals. Both lists end with NULL. */
    char decimal_mark;
    enum date_order date_order;
};

/* A file's metadata. Unknown fields are empty or 0; an unknown origin is NAN. */
struct recording_metadata {
    const char *format;
    double origin_s; /* time 0, in seconds since 1970 */
    char model_name[128], host[80], command[1024];
    size_t cpu_count;
    double base_mhz;
};

struct recording_sample {
    size_t meter;
    double time_s;
    double value; /* a counter's total; NAN where the file says that it is unknown */
};

/* Lines or cells that a warning must name: how many, where the first few are, and the first. */
struct skipped_input {
    size_t count, lines[10];
    char text[64];
};

enum skip_reason {
    SKIPPED_LINE,
    SKIPPED_CELL,
    SKIPPED_WIDE_ROW,
    SKIPPED_EARLY_ROW,
    SKIPPED_ZEROS,
    SKIPPED_DUPLICATE,
    SHORT_ROW, /* these two are read all the same */
    SAME_TIME,
    SKIP_REASONS
};

struct recording_reader {
    struct recording_metadata metadata;
    struct meter_record *meters; /* more may come with any row */
    size_t meter_count;

    /* A gauge's value is a mean since its previous one, and not a reading at an instant. */
    bool has_interval_means;

    /* The current row. Time never decreases for any one meter, but a file may hold one series
     * after another. */
    double time_s;
    double interval_s; /* the time that its means cover, where the file says; else 0 */
    struct recording_sample *samples;
    size_t sample_count;

    /* Is given each period of a region that reader_next() passes. */
    void (*take_span)(void *context, const struct recorded_span *span); /* may be NULL */
    void *span_context;

    /* For the importers. */
    struct reader_options options;
    struct lines lines;
    struct cells cells;
    json_t *indices;  /* of the meters, by name */
    double *latest_s; /* of each meter's last sample; -INFINITY before its first */
    struct skipped_input skipped[SKIP_REASONS];
    json_t *warnings; /* an array of sentences, complete once the last row has been read */

    void *states[IMPORTER_COUNT];
    size_t importer; /* the one that recognised the file */
    size_t sample_capacity, rows;
    size_t early_rows; /* in a row, that were left out as their time went back */
};

/* Recognises the format and reads the first row; a file with none is an error. Close the reader
 * even where this fails. */
int reader_open(struct recording_reader *reader, const char *path,
                const struct reader_options *options);
void reader_close(struct recording_reader *reader);

/* Returns 1 with the next row, 0 at the end, or a negative errno. */
int reader_next(struct recording_reader *reader);

/* An input format is one import_*.c file with one constant descriptor, listed in reader.c. The rest
 * of this header is for those files. */
struct importer {
    size_t state_size; /* zeroed at the start */

    /* Each importer gets a copy of every line until one of them finds its first data row. Returns 1
     * for that row, 0 to continue, or a negative errno. */
    int (*recognise)(struct recording_reader *reader, void *state, char *line);

    /* Parses that line and each later one. Returns 1 for a row, 0 for none, or a negative errno. */
    int (*read)(struct recording_reader *reader, void *state, char *line);

    /* Adds its last warnings. May be NULL. */
    void (*finish)(struct recording_reader *reader, void *state);
    void (*release)(void *state);
};

extern const struct importer csv_importer, turbostat_importer, perf_importer;

/* Returns the named meter's index, or a negative errno above READER_MAX_METERS. A new meter starts
 * as a measured gauge, with the unit that its name ends in. */
int reader_meter(struct recording_reader *reader, const char *name, const char *source);

/* "power {index=0}" of "power" and "index=0". An empty label adds nothing. */
void keyed_name(char name[METER_NAME_SIZE], const char *quantity, const char *label);

void reader_emit(struct recording_reader *reader, size_t meter, double time_s, double value);

/* Adds a warning, unless it is there already or there are very many. */
void reader_warn(struct recording_reader *reader, const char *format, ...) PRINTF_LIKE(2, 3);

/* Notes the current line. The reader reports its own `skipped`; `column` may be NULL. */
void reader_skip(const struct recording_reader *reader, struct skipped_input *skipped,
                 const char *text);
void reader_report(struct recording_reader *reader, struct skipped_input *skipped,
                   enum skip_reason reason, const char *column);

/* Fails with the file's name and the line's number before the message. */
#define fail_at_line(reader, ...) (error_set(__VA_ARGS__), as_failure(reader_locate_error(reader)))
int reader_locate_error(const struct recording_reader *reader);

/* Numbers the keys of a JSON object from 0, in the order in which they are first seen. */
size_t ordinal_of(json_t **seen, const char *key);

/* Like text_copy(), but cuts only between UTF-8 characters. */
void copy_as_utf8(char *buffer, size_t size, const char *text);

bool is_compressed_name(const char *path);
