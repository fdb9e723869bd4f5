/* Writes a recording, as docs/recordings.md describes it. */
#pragma once

#include "board/format.h"
#include "region/spans.h"

#include <stdbool.h>

struct recording_options {
    const char *path; /* NULL for standard output */
    bool plain, replace;
    uint64_t rotate_bytes; /* 0 for no limit */
    int64_t rotate_ns;     /* the same */
    uint64_t kept_files;   /* with the current one; 0 for all */
};

struct recording_preamble {
    int64_t origin_ns, origin_utc_ns;
    const char *model, *host, *command; /* each may be NULL */
    size_t cpu_count;
    double base_mhz; /* 0 where it is unknown */
};

struct recording_writer;

/* Opens and locks the file without changing it. The path must outlive the writer. */
int recording_writer_open(const struct recording_options *options,
                          struct recording_writer **writer);

/* Call before the first row, whose time is the default origin. The preamble's strings must outlive
 * the writer. */
void recording_writer_describe(struct recording_writer *writer,
                               const struct recording_preamble *preamble);

/* Whether numbered files can follow: not after standard output, a pipe or a device. */
bool recording_writer_can_rotate(const struct recording_writer *writer);

/* The columns of the rows to come. If there have been rows, the next starts a numbered file. */
void recording_writer_set_meters(struct recording_writer *writer, const struct meter_record *meters,
                                 size_t count);

/* `words` are as on a board, one for each meter. Time must not decrease. */
int recording_writer_add_row(struct recording_writer *writer, int64_t time_ns,
                             const uint64_t *words);
bool recording_writer_has_rows(const struct recording_writer *writer);

/* Adds a `# region` row, unless the file is plain. There must have been a row of values. */
int recording_writer_add_span(struct recording_writer *writer, const struct span_record *span,
                              const char *path);

int recording_writer_flush(struct recording_writer *writer);

/* Flushes and closes. If no row was written, the file is left as it was found. */
int recording_writer_close(struct recording_writer *writer);
