/* A recording, or any other CSV with a time column. */
#include "recording/import_csv_columns.h"

#include "base/text.h"
#include "recording/reader_time.h"
#include "util/alloc.h"

#include <ctype.h>

enum { NO_COLUMN = -1 };

struct csv_column {
    int meter; /* or NO_COLUMN */
    bool has_numbers;
    struct skipped_input text_cells; /* before its first number; reported only if one comes */
};

struct csv_import {
    char *header_line;
    struct cells header;
    char delimiter, decimal_mark;
    int time_column, date_column;
    double time_unit_s; /* 0 until inferred from the name or the first row */
    struct csv_column *columns;
    bool is_recording, started, warned_of_rounding;

    double epoch; /* subtracted from each numeric time */
    struct timestamp stamp;
};

/* Scores how likely a column with this name is to be the time column. */
static int time_rank(const struct recording_reader *reader, const char *name)
{
    if (reader->options.time_column)
        return strcmp(name, reader->options.time_column) == 0;
    char word[16] = "";
    size_t length = 0;
    for (; isalpha((unsigned char)name[length]) && length + 1 < sizeof word; length++)
        word[length] = (char)tolower((unsigned char)name[length]);

    if (strcasecmp(name, "time_s") == 0)
        return 5;
    if (has_word("time timestamp datetime zeit uhrzeit", word))
        return 4;
    if (has_word("elapsed seconds epoch unix utc ts", word) || strcasestr(name, "timestamp"))
        return 3;
    if (has_word("date datum", word))
        return 2;
    return (has_word("t", word) && !isdigit((unsigned char)name[1])) || strcasestr(name, "time");
}

static double time_unit_of(const char *name)
{
    static const struct {
        const char *words;
        double seconds;
    } units[] = {
        {"s sec seconds", 1},    {"ms msec millis", 1e-3}, {"us µs usec micros", 1e-6},
        {"ns nsec nanos", 1e-9}, {"min minutes", 60},      {"h hours", 3600},
        {"days", DAY_S},
    };
    char unit[16];
    const char *ending = strrchr(name, '_') ? strrchr(name, '_') : strrchr(name, ' ');
    if (!bracketed_unit(name, unit, sizeof unit))
        text_copy(unit, sizeof unit, ending ? ending + 1 : name);
    for (char *c = unit; *c; c++)
        *c = (char)tolower((unsigned char)*c);
    for (size_t i = 0; i < LENGTH(units) && *unit; i++)
        if (has_word(units[i].words, unit))
            return units[i].seconds;
    return 0;
}

/* Keeps the line as the header, in place of any title before it, if it names a time column. */
static void consider_header(struct recording_reader *reader, struct csv_import *csv,
                            const char *line)
{
    int best = 0, column = NO_COLUMN;
    size_t widest = 1;
    for (const char *delimiter = DELIMITERS; *delimiter; delimiter++) {
        char *copy = must(strdup(line));
        cells_split(&reader->cells, copy, *delimiter);
        for (size_t i = 0; i < reader->cells.count && reader->cells.count >= widest; i++) {
            int rank = reader->cells.count > 1 ? time_rank(reader, reader->cells.items[i]) : 0;
            if (rank > (reader->cells.count > widest ? 0 : best)) {
                best = rank;
                column = (int)i;
                widest = reader->cells.count;
                csv->delimiter = *delimiter;
            }
        }
        free(copy);
    }
    if (!best)
        return;

    reader->skipped_lines.count = 0;
    free(csv->header_line);
    csv->header_line = must(strdup(line));
    cells_split(&csv->header, csv->header_line, csv->delimiter);
    csv->time_column = column;
    csv->date_column = NO_COLUMN;
    for (int i = 0; i < (int)csv->header.count; i++)
        if (i != column && (strcasecmp(csv->header.items[i], "date") == 0 ||
                            strcasecmp(csv->header.items[i], "datum") == 0))
            csv->date_column = i;
    if (!reader->metadata.format)
        reader->metadata.format = "csv";
}

static int add_column(struct recording_reader *reader, struct csv_import *csv, size_t index,
                      json_t **taken)
{
    const char *given = csv->header.items[index];
    char name[METER_NAME_SIZE];
    copy_as_utf8(name, sizeof name, given);
    size_t seen = json_object_size(*taken), described = reader->meter_count;
    if (!*name || ordinal_of(taken, name) < seen) {
        char start[METER_NAME_SIZE - 24];
        copy_as_utf8(start, sizeof start, given);
        text_format(name, sizeof name, "%s%scolumn %zu", start, *start ? ", " : "", index + 1);
    }
    int meter = reader_meter(reader, name, "csv");
    if (meter >= (int)described)
        infer_meter_from_name(&reader->meters[meter]);
    return csv->columns[index].meter = meter;
}

static int begin_rows(struct recording_reader *reader, struct csv_import *csv,
                      const char *first_row)
{
    const char *time_name = csv->header.items[csv->time_column];
    if (strcmp(time_name, "time_s") == 0 && csv->time_column == 0 &&
        strchr(csv->header.items[1], '.'))
        reader->metadata.format = "prony";
    csv->is_recording = strcmp(reader->metadata.format, "prony") == 0;
    csv->time_unit_s = time_unit_of(time_name);

    char *rows = text_new("%s\n%s", first_row, lines_ahead(&reader->lines));
    csv->decimal_mark = decimal_mark_of(rows, csv->delimiter);
    free(rows);

    json_t *taken = NULL;
    int result = 0;
    csv->columns = must(calloc(csv->header.count, sizeof *csv->columns));
    for (int i = 0; i < (int)csv->header.count && result >= 0; i++) {
        csv->columns[i].meter = NO_COLUMN;
        /* pandas writes its index first, under no name. */
        if (i != csv->time_column && i != csv->date_column && (i || *csv->header.items[0]))
            result = add_column(reader, csv, (size_t)i, &taken);
    }
    json_decref(taken);
    return result < 0 ? result : 1;
}

static bool is_time_cell(const char *cell)
{
    struct timestamp stamp;
    double value;
    const char *point = cell_number(cell, '.', &value), *comma = cell_number(cell, ',', &value);
    return (point && !*point) || (comma && !*comma) || timestamp_parse(cell, &stamp);
}

/* A row of units under the header is skipped silently, and a row of numbers with a warning. */
static void skip_row(struct recording_reader *reader, const struct csv_import *csv)
{
    double value;
    for (size_t i = 0; i < reader->cells.count; i++) {
        if (cell_number(reader->cells.items[i], '.', &value)) {
            reader_skip(reader, &reader->skipped_lines,
                        cell_at(&reader->cells, (size_t)csv->time_column));
            return;
        }
    }
}

static int recognise(struct recording_reader *reader, void *state, char *line)
{
    struct csv_import *csv = state;
    char *whole = must(strdup(line));
    int result = read_metadata_line(reader, line);
    if (result == 0 && csv->header_line) {
        cells_split(&reader->cells, memcpy(line, whole, strlen(whole) + 1), csv->delimiter);
        if (is_time_cell(cell_at(&reader->cells, (size_t)csv->time_column))) {
            result = begin_rows(reader, csv, whole);
            free(whole);
            return result;
        }
        skip_row(reader, csv);
    }
    if (result == 0)
        consider_header(reader, csv, whole);
    free(whole);
    return result < 0 ? result : 0;
}

/* The magnitude of a Unix timestamp implies its unit. The first one becomes the origin. */
static void infer_time_unit(struct recording_reader *reader, struct csv_import *csv, double number)
{
    static const double units_s[] = {1, 1e-3, 1e-6, 1e-9};
    for (size_t i = 0; i < LENGTH(units_s) && !csv->time_unit_s; i++)
        if (number * units_s[i] >= 1e9 && number * units_s[i] < 4e9)
            csv->time_unit_s = units_s[i];
    double dated_s = spreadsheet_day_utc_s(number);
    if (!csv->time_unit_s && !isnan(dated_s))
        json_append_printf(reader->warnings,
                           "times were read as seconds; if they are a spreadsheet's day numbers, "
                           "name the column 'time (days)'");
    if (!csv->time_unit_s)
        csv->time_unit_s = 1;
    if (csv->time_unit_s == DAY_S && !isnan(dated_s)) {
        csv->epoch = number;
        reader->metadata.origin_s = dated_s;
    } else if (number * csv->time_unit_s >= 1e9) {
        csv->epoch = number;
        reader->metadata.origin_s = number * csv->time_unit_s;
    }
}

static int bad_number_error(const struct recording_reader *reader, const struct csv_import *csv,
                            size_t column)
{
    const char *cell = reader->cells.items[column], *name = csv->header.items[column];
    if (!csv->decimal_mark && strchr(cell, ','))
        return fail_at_line(reader,
                            "the comma of '%.40s', in column %s, may mark decimals or thousands; "
                            "save the file with decimal points and no separators of thousands",
                            cell, name);
    return fail_at_line(reader, "'%.40s', in column %s, is not a number%s", cell, name,
                        csv->decimal_mark == ',' ? " with a decimal comma, as others are" : "");
}

/* Returns 1, 0 where the line has no time, or a negative errno. */
static int read_time(struct recording_reader *reader, struct csv_import *csv)
{
    const char *cell = cell_at(&reader->cells, (size_t)csv->time_column);
    double number;
    const char *rest = cell_number(cell, csv->decimal_mark, &number);
    if (rest && !*rest) {
        if (!csv->started)
            infer_time_unit(reader, csv, number);
        reader->time_s = (number - csv->epoch) * csv->time_unit_s;
        return 1;
    }

    char dated[96];
    struct timestamp stamp;
    text_format(dated, sizeof dated, "%s %s", cell_at(&reader->cells, (size_t)csv->date_column),
                cell);
    if (!*cell || (!timestamp_parse(dated, &stamp) && !timestamp_parse(cell, &stamp)))
        return is_time_cell(cell) ? bad_number_error(reader, csv, (size_t)csv->time_column) : 0;
    if (!csv->started)
        reader->metadata.origin_s = timestamp_utc_s(&stamp);
    double step_s = csv->started ? timestamp_step_s(&csv->stamp, &stamp) : 0;
    if (isnan(step_s))
        return fail_at_line(reader,
                            "'%s' may have its day or its month first; write dates as "
                            "2026-01-31",
                            text_trim(dated));
    reader->time_s = csv->started ? reader->time_s + step_s : 0;
    csv->stamp = stamp;
    return 1;
}

/* Whether what follows a number is its unit, as in "45.2 W". The first one seen is kept. */
static bool accept_unit_suffix(struct meter_record *meter, const struct csv_column *column,
                               const char *rest)
{
    rest += strspn(rest, " ");
    rest += starts_with(rest, "°") ? strlen("°") : 0;
    if (!column->has_numbers && has_word("% W mW kW V mV A mA C MHz GHz Hz MiB J Wh kWh", rest))
        text_copy(meter->unit, sizeof meter->unit, rest);
    return strcmp(rest, meter->unit) == 0;
}

static int read_cell(struct recording_reader *reader, struct csv_import *csv, size_t index)
{
    struct csv_column *column = &csv->columns[index];
    struct meter_record *meter = &reader->meters[column->meter];
    const char *cell = reader->cells.items[index];
    double value;
    const char *rest = cell_number(cell, csv->decimal_mark, &value);
    if (rest && (!*rest || accept_unit_suffix(meter, column, rest))) {
        if (meter->kind == PRONY_COUNTER && rest - cell > 4 && rest[-4] == 'E' && rest[-3] == '+' &&
            !csv->warned_of_rounding) {
            json_append_printf(reader->warnings,
                               "a spreadsheet may have rounded counters, which makes rates coarse");
            csv->warned_of_rounding = true;
        }
        if (!column->has_numbers && column->text_cells.count) {
            column->text_cells.count += reader->skipped_cells.count;
            reader->skipped_cells = column->text_cells;
        }
        column->has_numbers = true;
        reader_emit(reader, (size_t)column->meter, reader->time_s, value);
    } else if (!cell_is_unknown(cell)) {
        bool in_other_locale = rest && (*rest == ',' || *rest == '.') && !strpbrk(rest + 1, ".:");
        if (in_other_locale || (csv->is_recording && column->has_numbers))
            return bad_number_error(reader, csv, index);
        bool is_loss = column->has_numbers || csv->is_recording;
        reader_skip(reader, is_loss ? &reader->skipped_cells : &column->text_cells, cell);
    }
    return 0;
}

/* A recording marks lost frames and a daemon's restart with a row of nothing but the time. */
static void emit_gap(struct recording_reader *reader)
{
    for (size_t i = 0; i < reader->meter_count; i++)
        reader_emit(reader, i, reader->time_s, NAN);
}

static int read_row(struct recording_reader *reader, void *state, char *line)
{
    struct csv_import *csv = state;
    const struct cells *cells = &reader->cells;
    cells_split(&reader->cells, line, csv->delimiter);
    if (cells->count == 0 || *cells->items[0] == '#')
        return 0;

    int result = read_time(reader, csv);
    size_t time_column = (size_t)csv->time_column;
    if (result == 0 && strcmp(cell_at(cells, time_column), csv->header.items[time_column]) != 0)
        reader_skip(reader, &reader->skipped_lines, cells->items[0]);
    if (result <= 0)
        return result;
    if (cells->count > csv->header.count)
        return fail_at_line(reader, "%zu cells, but the header has %zu%s", cells->count,
                            csv->header.count,
                            csv->delimiter == ',' ? "; are there decimal commas?" : "");

    csv->started = true;
    if (csv->is_recording && cells->count == 1)
        emit_gap(reader);
    for (size_t i = 0; i < cells->count; i++)
        if (*cells->items[i] && csv->columns[i].meter != NO_COLUMN &&
            (result = read_cell(reader, csv, i)) < 0)
            return result;
    return 1;
}

static void release(void *state)
{
    struct csv_import *csv = state;
    free(csv->header_line);
    free(csv->header.items);
    free(csv->columns);
}

const struct importer csv_importer = {
    .state_size = sizeof(struct csv_import),
    .recognise = recognise,
    .read = read_row,
    .release = release,
};
