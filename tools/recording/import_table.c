/* A recording, or any other CSV with a time column. */
#include "recording/import_meters.h"

#include "base/text.h"
#include "recording/reader_time.h"
#include "util/alloc.h"

#include <ctype.h>

enum { NO_COLUMN = -1 };

struct column {
    int meter; /* or NO_COLUMN */
    bool has_numbers;
    struct omission words; /* before its first number; a column of nothing else is no loss */
};

struct table {
    char *header_line;
    struct cells header;
    char delimiter, decimal_mark;
    int time_column, date_column;
    double time_unit_s; /* 0 until the name or the first row tells */
    struct column *columns;
    bool is_recording, started, warned_of_rounding;

    double epoch; /* taken from each numeric time */
    struct timestamp stamp;
};

/* The higher, the surer that a column so named holds the time. */
static int time_rank(const struct reader *reader, const char *name)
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
static void consider_header(struct reader *reader, struct table *table, const char *line)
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
                table->delimiter = *delimiter;
            }
        }
        free(copy);
    }
    if (!best)
        return;

    reader->stray_lines.count = 0;
    free(table->header_line);
    table->header_line = must(strdup(line));
    cells_split(&table->header, table->header_line, table->delimiter);
    table->time_column = column;
    table->date_column = NO_COLUMN;
    for (int i = 0; i < (int)table->header.count; i++)
        if (i != column && (strcasecmp(table->header.items[i], "date") == 0 ||
                            strcasecmp(table->header.items[i], "datum") == 0))
            table->date_column = i;
    if (!reader->provenance.format)
        reader->provenance.format = "csv";
}

static int add_column(struct reader *reader, struct table *table, size_t index, json_t **taken)
{
    const char *given = table->header.items[index];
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
        describe_by_name(&reader->meters[meter]);
    return table->columns[index].meter = meter;
}

static int begin(struct reader *reader, struct table *table, const char *first_row)
{
    const char *time_name = table->header.items[table->time_column];
    if (strcmp(time_name, "time_s") == 0 && table->time_column == 0 &&
        strchr(table->header.items[1], '.'))
        reader->provenance.format = "prony";
    table->is_recording = strcmp(reader->provenance.format, "prony") == 0;
    table->time_unit_s = time_unit_of(time_name);

    char *rows = text_new("%s\n%s", first_row, lines_ahead(&reader->lines));
    table->decimal_mark = decimal_mark_of(rows, table->delimiter);
    free(rows);

    json_t *taken = NULL;
    int result = 0;
    table->columns = must(calloc(table->header.count, sizeof *table->columns));
    for (int i = 0; i < (int)table->header.count && result >= 0; i++) {
        table->columns[i].meter = NO_COLUMN;
        /* pandas writes its index first, under no name. */
        if (i != table->time_column && i != table->date_column && (i || *table->header.items[0]))
            result = add_column(reader, table, (size_t)i, &taken);
    }
    json_decref(taken);
    return result < 0 ? result : 1;
}

static bool holds_time(const char *cell)
{
    struct timestamp stamp;
    double value;
    const char *point = cell_number(cell, '.', &value), *comma = cell_number(cell, ',', &value);
    return (point && !*point) || (comma && !*comma) || timestamp_parse(cell, &stamp);
}

/* A row of units under the header is no loss, but a row of numbers is. */
static void skip_row(struct reader *reader, const struct table *table)
{
    double value;
    for (size_t i = 0; i < reader->cells.count; i++) {
        if (cell_number(reader->cells.items[i], '.', &value)) {
            reader_omit(reader, &reader->stray_lines,
                        cell_at(&reader->cells, (size_t)table->time_column));
            return;
        }
    }
}

static int recognise(struct reader *reader, void *state, char *line)
{
    struct table *table = state;
    char *whole = must(strdup(line));
    int result = read_description(reader, line);
    if (result == 0 && table->header_line) {
        cells_split(&reader->cells, memcpy(line, whole, strlen(whole) + 1), table->delimiter);
        if (holds_time(cell_at(&reader->cells, (size_t)table->time_column))) {
            result = begin(reader, table, whole);
            free(whole);
            return result;
        }
        skip_row(reader, table);
    }
    if (result == 0)
        consider_header(reader, table, whole);
    free(whole);
    return result < 0 ? result : 0;
}

/* Times since 1970 give away their unit by their size, and become the origin. */
static void take_first_number(struct reader *reader, struct table *table, double number)
{
    static const double units_s[] = {1, 1e-3, 1e-6, 1e-9};
    for (size_t i = 0; i < LENGTH(units_s) && !table->time_unit_s; i++)
        if (number * units_s[i] >= 1e9 && number * units_s[i] < 4e9)
            table->time_unit_s = units_s[i];
    double dated_s = spreadsheet_day_utc_s(number);
    if (!table->time_unit_s && !isnan(dated_s))
        reader_warn(reader, "times were read as seconds; if they are a spreadsheet's day numbers, "
                            "name the column 'time (days)'");
    if (!table->time_unit_s)
        table->time_unit_s = 1;
    if (table->time_unit_s == DAY_S && !isnan(dated_s)) {
        table->epoch = number;
        reader->provenance.origin_s = dated_s;
    } else if (number * table->time_unit_s >= 1e9) {
        table->epoch = number;
        reader->provenance.origin_s = number * table->time_unit_s;
    }
}

static int refuse_number(const struct reader *reader, const struct table *table, size_t column)
{
    const char *cell = reader->cells.items[column], *name = table->header.items[column];
    if (!table->decimal_mark && strchr(cell, ','))
        return fail_at_line(reader,
                            "the comma of '%.40s', in column %s, may mark decimals or thousands; "
                            "save the file with decimal points and no separators of thousands",
                            cell, name);
    return fail_at_line(reader, "'%.40s', in column %s, is not a number%s", cell, name,
                        table->decimal_mark == ',' ? " with a decimal comma, as others are" : "");
}

/* Gives 1, 0 where the line has no time, or a negative errno. */
static int read_time(struct reader *reader, struct table *table)
{
    const char *cell = cell_at(&reader->cells, (size_t)table->time_column);
    double number;
    const char *rest = cell_number(cell, table->decimal_mark, &number);
    if (rest && !*rest) {
        if (!table->started)
            take_first_number(reader, table, number);
        reader->time_s = (number - table->epoch) * table->time_unit_s;
        return 1;
    }

    char dated[96];
    struct timestamp stamp;
    text_format(dated, sizeof dated, "%s %s", cell_at(&reader->cells, (size_t)table->date_column),
                cell);
    if (!*cell || (!timestamp_parse(dated, &stamp) && !timestamp_parse(cell, &stamp)))
        return holds_time(cell) ? refuse_number(reader, table, (size_t)table->time_column) : 0;
    if (!table->started)
        reader->provenance.origin_s = timestamp_utc_s(&stamp);
    double step_s = table->started ? timestamp_step_s(&table->stamp, &stamp) : 0;
    if (isnan(step_s))
        return fail_at_line(reader,
                            "'%s' may have its day or its month first; write dates as "
                            "2026-01-31",
                            text_trim(dated));
    reader->time_s = table->started ? reader->time_s + step_s : 0;
    table->stamp = stamp;
    return 1;
}

/* Whether what follows a number is its unit, as in "45.2 W". The first one seen is kept. */
static bool take_unit(struct meter_record *meter, const struct column *column, const char *rest)
{
    rest += strspn(rest, " ");
    rest += starts_with(rest, "°") ? strlen("°") : 0;
    if (!column->has_numbers && has_word("% W mW kW V mV A mA C MHz GHz Hz MiB J Wh kWh", rest))
        text_copy(meter->unit, sizeof meter->unit, rest);
    return strcmp(rest, meter->unit) == 0;
}

static int read_cell(struct reader *reader, struct table *table, size_t index)
{
    struct column *column = &table->columns[index];
    struct meter_record *meter = &reader->meters[column->meter];
    const char *cell = reader->cells.items[index];
    double value;
    const char *rest = cell_number(cell, table->decimal_mark, &value);
    if (rest && (!*rest || take_unit(meter, column, rest))) {
        if (meter->kind == PRONY_COUNTER && rest - cell > 4 && rest[-4] == 'E' && rest[-3] == '+' &&
            !table->warned_of_rounding) {
            reader_warn(reader,
                        "a spreadsheet may have rounded counters, which makes rates coarse");
            table->warned_of_rounding = true;
        }
        if (!column->has_numbers && column->words.count) {
            column->words.count += reader->stray_cells.count;
            reader->stray_cells = column->words;
        }
        column->has_numbers = true;
        reader_emit(reader, (size_t)column->meter, reader->time_s, value);
    } else if (!cell_is_unknown(cell)) {
        bool in_other_locale = rest && (*rest == ',' || *rest == '.') && !strpbrk(rest + 1, ".:");
        if (in_other_locale || (table->is_recording && column->has_numbers))
            return refuse_number(reader, table, index);
        bool is_loss = column->has_numbers || table->is_recording;
        reader_omit(reader, is_loss ? &reader->stray_cells : &column->words, cell);
    }
    return 0;
}

/* A recording marks lost frames and a daemon's restart with a row of nothing but the time. */
static void emit_gap(struct reader *reader)
{
    for (size_t i = 0; i < reader->meter_count; i++)
        reader_emit(reader, i, reader->time_s, NAN);
}

static int read_row(struct reader *reader, void *state, char *line)
{
    struct table *table = state;
    const struct cells *cells = &reader->cells;
    cells_split(&reader->cells, line, table->delimiter);
    if (cells->count == 0 || *cells->items[0] == '#')
        return 0;

    int result = read_time(reader, table);
    size_t time_column = (size_t)table->time_column;
    if (result == 0 && strcmp(cell_at(cells, time_column), table->header.items[time_column]) != 0)
        reader_omit(reader, &reader->stray_lines, cells->items[0]);
    if (result <= 0)
        return result;
    if (cells->count > table->header.count)
        return fail_at_line(reader, "%zu cells, but the header has %zu%s", cells->count,
                            table->header.count,
                            table->delimiter == ',' ? "; are there decimal commas?" : "");

    table->started = true;
    if (table->is_recording && cells->count == 1)
        emit_gap(reader);
    for (size_t i = 0; i < cells->count; i++)
        if (*cells->items[i] && table->columns[i].meter != NO_COLUMN &&
            (result = read_cell(reader, table, i)) < 0)
            return result;
    return 1;
}

static void release(void *state)
{
    struct table *table = state;
    free(table->header_line);
    free(table->header.items);
    free(table->columns);
}

const struct importer table_importer = {
    .state_size = sizeof(struct table),
    .recognise = recognise,
    .read = read_row,
    .release = release,
};
