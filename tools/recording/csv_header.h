/* Finds a table's header among the lines before its first row. */
#pragma once

#include "recording/reader.h"

/* A line that names a time column. */
struct csv_header {
    char *line;
    struct cells names;
    char delimiter;
    int time_column, date_column;
    bool is_comment;
    char *above, *units;          /* the lines around it, or NULL */
    struct skipped_input skipped; /* the lines since, and any rows before */
};

/* Start it zeroed. A title or a stray line may name a time too, so the last few are kept until a
 * row shows which of them it belongs to. */
struct header_search {
    struct csv_header candidates[4];
    size_t count;
    char *previous_line;
    char stated_delimiter; /* by a line such as "sep=;" */
    struct skipped_input early_rows;
};

/* Takes the next line. If that is the first row, moves its header to `header` and returns true. */
bool header_search_feed(struct header_search *search, struct recording_reader *reader,
                        const char *line, struct csv_header *header);
void header_search_free(struct header_search *search);

/* Whether a line names a time column. A `delimiter` of 0 tries them all. */
bool csv_header_parse(struct csv_header *header, const struct recording_reader *reader,
                      const char *line, char delimiter);
void csv_header_free(struct csv_header *header);

/* Whether a line's cells are a header like this one, with its time column or with all its names. */
bool is_like_header(const struct csv_header *header, const struct cells *cells);
bool repeats_header(const struct csv_header *header, const struct cells *cells);

/* A new array of new strings: each column's name, after that of its group in the row above. */
char **csv_header_full_names(const struct csv_header *header);
