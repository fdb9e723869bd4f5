#include "recording/csv_header.h"

#include "base/text.h"
#include "recording/csv_time.h"
#include "util/alloc.h"

#include <ctype.h>

/* Scores how likely a column with this name is to be the time column. */
static int time_rank(const struct recording_reader *reader, const char *name)
{
    if (reader->options.time_column)
        return strcmp(name, reader->options.time_column) == 0;
    char word[16] = "";
    size_t length = 0;
    name += *name == '_';
    for (; isalpha((unsigned char)name[length]) && length + 1 < sizeof word; length++)
        word[length] = (char)tolower((unsigned char)name[length]);

    if (strcasecmp(name, "time_s") == 0)
        return 6;
    if (has_word("time timestamp datetime zeit uhrzeit", word))
        return strlen(name) == length ? 5 : 4;
    if (has_word("elapsed seconds epoch unix utc ts", word) || strcasestr(name, "timestamp"))
        return 3;
    if (has_word("date datum", word))
        return 2;
    return (has_word("t", word) && !isdigit((unsigned char)name[1])) || strcasestr(name, "time");
}

static void split_names(struct csv_header *header, const char *line)
{
    header->line = must(strdup(line));
    cells_split(&header->names, header->line, header->delimiter);
    header->date_column = NO_COLUMN;
    for (int i = 0; i < (int)header->names.count; i++)
        if (i != header->time_column && (strcasecmp(header->names.items[i], "date") == 0 ||
                                         strcasecmp(header->names.items[i], "datum") == 0))
            header->date_column = i;
}

bool csv_header_parse(struct csv_header *header, const struct recording_reader *reader,
                      const char *line, char delimiter)
{
    *header = (struct csv_header){.is_comment = line[0] == '#' && !strchr(DELIMITERS, line[1])};
    line += header->is_comment;

    struct cells cells = {0};
    int best = 0;
    size_t widest = 1;
    for (const char *at = delimiter ? (char[]){delimiter, 0} : DELIMITERS; *at; at++) {
        char *copy = must(strdup(line));
        cells_split(&cells, copy, *at);
        for (size_t i = 0; i < cells.count && cells.count >= widest && cells.count > 1; i++) {
            int rank = time_rank(reader, cells.items[i]);
            if (rank > (cells.count > widest ? 0 : best)) {
                best = rank;
                widest = cells.count;
                header->time_column = (int)i;
                header->delimiter = *at;
            }
        }
        free(copy);
    }
    free(cells.items);
    if (best)
        split_names(header, line);
    return best > 0;
}

void csv_header_free(struct csv_header *header)
{
    free(header->line);
    free(header->names.items);
    free(header->above);
    free(header->units);
    *header = (struct csv_header){0};
}

static const char *name_at(const struct cells *cells, size_t index)
{
    return cells->items[index] + (index == 0 ? strspn(cells->items[0], "# ") : 0);
}

bool is_like_header(const struct csv_header *header, const struct cells *cells)
{
    for (size_t i = 0; i < cells->count && cells->count > 1; i++)
        if (strcmp(name_at(cells, i), name_at(&header->names, (size_t)header->time_column)) == 0)
            return true;
    return false;
}

bool repeats_header(const struct csv_header *header, const struct cells *cells)
{
    bool is_same = cells->count == header->names.count;
    for (size_t i = 0; is_same && i < cells->count; i++)
        is_same = strcmp(name_at(cells, i), name_at(&header->names, i)) == 0;
    return is_same;
}

static bool has_repeats(const struct cells *cells)
{
    json_t *seen = NULL;
    size_t named = 0;
    for (size_t i = 0; i < cells->count; i++)
        if (*cells->items[i] && ordinal_of(&seen, cells->items[i]) == named)
            named++;
        else if (*cells->items[i])
            named = SIZE_MAX;
    json_decref(seen);
    return named == SIZE_MAX;
}

/* A group's name is either repeated over each of its columns, or stands over the first. */
char **csv_header_full_names(const struct csv_header *header)
{
    const struct cells *names = &header->names;
    struct cells groups = {0};
    char *above = must(strdup(header->above ? header->above : ""));
    cells_split(&groups, above, header->delimiter);
    bool has_groups = groups.count > 1 && (has_repeats(names) || has_repeats(&groups));

    char **full = must(calloc(names->count, sizeof *full));
    const char *group = "";
    for (size_t i = 0; i < names->count; i++) {
        if (has_groups && *cell_at(&groups, i))
            group = groups.items[i];
        full[i] = text_new("%s%s%s", group, *group ? " " : "", names->items[i]);
    }
    free(groups.items);
    free(above);
    return full;
}

/* The result is in the reader's cells, which point into the returned copy. */
static char *split_copy(struct recording_reader *reader, const char *line, char delimiter)
{
    char *copy = must(strndup(line, strcspn(line, "\r\n")));
    cells_split(&reader->cells, copy, delimiter);
    return copy;
}

static bool has_number(const struct cells *cells)
{
    double value;
    for (size_t i = 0; i < cells->count; i++)
        if (cell_number(cells->items[i], '.', &value))
            return true;
    return false;
}

/* Returns whether the line is a row under this header. Any other is its units, or is left out. */
static bool offer_line(struct csv_header *header, struct recording_reader *reader, const char *line)
{
    const struct cells *cells = &reader->cells;
    char *copy = must(strdup(line));
    cells_split(&reader->cells, copy, header->delimiter);
    const char *time = cell_at(cells, (size_t)header->time_column);
    bool is_row = is_time_cell(time);
    if (!is_row && cells->count > 0 &&
        strcmp(time, header->names.items[header->time_column]) != 0) {
        if (!header->units && !header->skipped.count && cells->count > 1 && !has_number(cells))
            header->units = must(strdup(line));
        else if (*line != '#' || cells->count > 1)
            reader_skip(reader, &header->skipped, *time ? time : line);
    }
    free(copy);
    return is_row;
}

/* The number of cells in a line that starts with a date or a Unix time, and has a number after. */
static size_t width_of_dated_row(struct recording_reader *reader, const char *line, char delimiter)
{
    char *copy = split_copy(reader, line, delimiter);
    const struct cells *cells = &reader->cells;
    const char *first = cell_at(cells, 0);
    struct timestamp stamp;
    double number;
    bool is_dated = cells->count > 1 &&
                    (timestamp_parse(first, &stamp) ||
                     (is_time_cell(first) && cell_number(first, '.', &number) && number >= 1e9));
    bool is_row = is_dated && has_number(&(struct cells){cells->items + 1, cells->count - 1});
    free(copy);
    return is_row ? cells->count : 0;
}

/* Rows that begin the file and start with a date need no header to be understood. */
static bool make_up_header(struct recording_reader *reader, const char *line,
                           struct csv_header *header)
{
    char delimiter = line[strcspn(line, DELIMITERS)];
    size_t width = delimiter ? width_of_dated_row(reader, line, delimiter) : 0, size;
    if (!width || width != width_of_dated_row(reader, lines_ahead(&reader->lines), delimiter))
        return false;

    struct timestamp stamp;
    char *copy = split_copy(reader, line, delimiter), *names;
    bool has_date = timestamp_parse(reader->cells.items[1], &stamp) && stamp.form == STAMP_UNDATED;
    FILE *stream = must(open_memstream(&names, &size));
    fputs(has_date ? "date" : "time", stream);
    for (size_t i = 2; i <= width; i++)
        fprintf(stream, "%ccolumn %zu", delimiter, i);
    fclose(stream);
    *header = (struct csv_header){.delimiter = delimiter, .time_column = has_date};
    split_names(header, names);
    free(names);
    free(copy);
    reader_warn(reader, "there is no header, so the columns are numbered");
    return true;
}

/* Where no name sounds like a time, a column of dates under a row of names is one all the same. */
static bool find_dated_column(const struct header_search *search, struct recording_reader *reader,
                              const char *line, struct csv_header *header)
{
    const char *above = search->previous_line;
    *header = (struct csv_header){.delimiter = above[strcspn(above, DELIMITERS)],
                                  .time_column = NO_COLUMN};
    char *copy = split_copy(reader, line, header->delimiter);
    size_t width = reader->cells.count;
    struct timestamp stamp;
    for (size_t i = width; i-- > 0;)
        if (timestamp_parse(reader->cells.items[i], &stamp) && stamp.form != STAMP_UNDATED)
            header->time_column = (int)i;
    free(copy);
    if (header->time_column == NO_COLUMN || width < 2)
        return false;

    split_names(header, above);
    header->skipped = search->early_rows;
    if (header->names.count == width && !has_number(&header->names))
        return true;
    csv_header_free(header);
    return false;
}

static void add_candidate(struct header_search *search, struct csv_header *header)
{
    if (search->count == LENGTH(search->candidates)) {
        csv_header_free(&search->candidates[0]);
        memmove(search->candidates, search->candidates + 1, --search->count * sizeof *header);
    }
    header->above = search->previous_line;
    header->skipped = search->early_rows;
    search->previous_line = NULL;
    search->candidates[search->count++] = *header;
}

bool header_search_feed(struct header_search *search, struct recording_reader *reader,
                        const char *line, struct csv_header *header)
{
    if (!line[strspn(line, " \"" DELIMITERS)])
        return false;
    if (strncasecmp(line, "sep=", 4) == 0 && strlen(line) == 5) {
        search->stated_delimiter = line[4];
        return false;
    }

    /* The latest header that fits is the table's, but a comment does not displace a plain line. */
    struct csv_header *best = NULL;
    for (struct csv_header *one = search->candidates; one < search->candidates + search->count;
         one++)
        if (offer_line(one, reader, line) && (!best || best->is_comment || !one->is_comment))
            best = one;
    if (best) {
        *header = *best;
        *best = (struct csv_header){0};
        return true;
    }
    if (!search->count && !reader->options.time_column &&
        (search->previous_line ? find_dated_column(search, reader, line, header)
                               : make_up_header(reader, line, header)))
        return true;

    struct csv_header candidate;
    char delimiter = line[strcspn(line, DELIMITERS)];
    if (csv_header_parse(&candidate, reader, line, search->stated_delimiter)) {
        add_candidate(search, &candidate);
    } else if (delimiter) {
        char *copy = split_copy(reader, line, delimiter);
        if (reader->cells.count > 1 && is_time_cell(reader->cells.items[0]))
            reader_skip(reader, &search->early_rows, line);
        free(copy);
    }
    free(search->previous_line);
    search->previous_line = must(strdup(line));
    return false;
}

void header_search_free(struct header_search *search)
{
    for (size_t i = 0; i < search->count; i++)
        csv_header_free(&search->candidates[i]);
    free(search->previous_line);
}
