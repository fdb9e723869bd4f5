/* A recording, or any other CSV with a time column. */
#include "recording/csv_header.h"
#include "recording/import_csv_columns.h"

#include "base/text.h"
#include "util/alloc.h"

enum { MAX_NAMED_COLUMNS = 40, LATER_PREVIEW_BYTES = 16384 };

/* The meter of one column in one series. */
struct csv_cell_state {
    int meter; /* + 1; 0 until it has a number */
    struct parsed_unit unit;
    double total; /* of a column of increments */
};

struct csv_series {
    char *label; /* "index=0"; empty in a table with no keys */
    struct csv_cell_state *cells;
};

struct csv_import {
    struct header_search search;
    struct csv_header header;
    struct time_column time;
    struct csv_keys keys;
    struct csv_column *columns;
    struct csv_series *series;
    size_t series_count;
    json_t *labels;
    size_t rows;
    double first_step_s; /* taken as the length of the first row's interval */
    bool is_recording, has_full_rows, warned_of_points;
};

static void report_columns(struct recording_reader *reader, struct csv_import *csv)
{
    char *names = NULL;
    size_t size, count = 0;
    FILE *list = must(open_memstream(&names, &size));
    for (size_t i = 0; csv->columns && i < csv->header.names.count; i++) {
        struct csv_column *column = &csv->columns[i];
        if (column->is_meter && !column->has_numbers && !csv->is_recording) {
            if (count++ < MAX_NAMED_COLUMNS)
                fprintf(list, "%s'%s'", count > 1 ? ", " : "", column->record.name);
        } else {
            reader_report(reader, &column->bad_cells, SKIPPED_CELL, column->record.name);
        }
    }
    fputs(count > MAX_NAMED_COLUMNS ? " and others" : "", list);
    fclose(list);
    if (count)
        reader_warn(reader, "left out %zu column%s with no numbers: %s", count,
                    count > 1 ? "s" : "", names);
    free(names);
}

static void end_table(struct csv_import *csv)
{
    for (size_t i = 0; i < csv->series_count; i++) {
        free(csv->series[i].label);
        free(csv->series[i].cells);
    }
    free(csv->series);
    free(csv->columns);
    json_decref(csv->labels);
    csv_header_free(&csv->header);
    csv->series = NULL;
    csv->columns = NULL;
    csv->labels = NULL;
    csv->series_count = csv->rows = 0;
}

/* A later table continues a meter of the same name, unless it covers the same time again. */
static int claim_meter(struct recording_reader *reader, const char *column, const char *label)
{
    for (unsigned table = 1;; table++) {
        char name[METER_NAME_SIZE], keys[600];
        text_format(keys, sizeof keys,
                    table == 1 ? "%s"
                    : *label   ? "%s,table=%u"
                               : "%stable=%u",
                    label, table);
        keyed_name(name, column, keys);
        int index = reader_meter(reader, name, "csv");
        if (index < 0 || isinf(reader->latest_s[index]) || reader->latest_s[index] < reader->time_s)
            return index;
    }
}

static int add_meter(struct recording_reader *reader, const struct csv_column *column,
                     const struct csv_series *series, struct csv_cell_state *state)
{
    size_t described = reader->meter_count;
    int index = claim_meter(reader, column->record.name, series->label);
    if (index < 0)
        return index;
    state->meter = index + 1;
    struct meter_record *meter = &reader->meters[index];
    if (index >= (int)described) {
        struct meter_record record = column->record;
        memcpy(record.name, meter->name, sizeof record.name);
        *meter = record;
        state->unit = column->unit;
        if (!*meter->unit && *series->label) /* the key may be a name such as power_w */
            state->unit = unit_of_column(strrchr(series->label, '=') + 1);
        text_copy(meter->unit, sizeof meter->unit, state->unit.name);
    } else {
        state->unit.factor = strcmp(meter->unit, column->unit.name) == 0 ? column->unit.factor : 1;
    }
    return 0;
}

static int find_series(struct recording_reader *reader, struct csv_import *csv)
{
    if (csv->series_count && !csv->keys.count && !csv->keys.rotation)
        return 0;
    char label[512] = "";
    if (csv->keys.rotation)
        text_format(label, sizeof label, "position=%zu", csv->rows % csv->keys.rotation);
    for (size_t i = 0; i < csv->keys.count; i++) {
        size_t length = strlen(label), column = csv->keys.columns[i];
        text_format(label + length, sizeof label - length, "%s%s=%s", length ? "," : "",
                    csv->header.names.items[column], cell_at(&reader->cells, column));
    }
    size_t index = ordinal_of(&csv->labels, label), width = csv->header.names.count;
    if (index * width > 16 * (size_t)READER_MAX_METERS)
        return fail_at_line(reader, "more meters than the limit of %d", READER_MAX_METERS);
    if (index == csv->series_count)
        *PUSH(csv->series, csv->series_count) = (struct csv_series){
            must(strdup(label)), must(calloc(width, sizeof *csv->series->cells))};
    return (int)index;
}

/* Without keys, every meter is known from the start, in the order of the columns. */
static int add_all_meters(struct recording_reader *reader, struct csv_import *csv)
{
    int result = find_series(reader, csv);
    for (size_t i = 0; i < csv->header.names.count && result >= 0; i++)
        if (csv->columns[i].is_meter)
            result = add_meter(reader, &csv->columns[i], csv->series, &csv->series->cells[i]);
    return result;
}

/* Wide rows are left out one by one, but a first header that fits few cannot be trusted for any. */
static int check_widths(struct csv_import *csv, const struct csv_preview *preview, bool is_first)
{
    size_t width = csv->header.names.count, wide = 0, full = 0, widest = 0;
    for (const struct preview_row *row = preview->rows; row < preview->rows + preview->count;
         row++) {
        wide += row->cells.count > width;
        full += row->cells.width >= width;
        widest = row->cells.count > widest ? row->cells.count : widest;
    }
    csv->has_full_rows = !csv->is_recording && 2 * full > preview->count;
    if (!is_first || 2 * wide <= preview->count)
        return 0;
    return fail(-EINVAL, "%zu cells, but the header has %zu%s", widest, width,
                csv->header.delimiter == ',' ? "; are there decimal commas?" : "");
}

static int begin_table(struct recording_reader *reader, struct csv_import *csv,
                       const char *first_row)
{
    const struct csv_header *header = &csv->header;
    if (header->names.count > READER_MAX_METERS + 1)
        return fail_at_line(reader, "more meters than the limit of %d", READER_MAX_METERS);
    const char *ahead = lines_ahead(&reader->lines);
    size_t length = *first_row ? SIZE_MAX : LATER_PREVIEW_BYTES; /* headers may alternate */
    char *rows =
        text_new("%s\n%.*s", first_row, (int)lines_whole_length(&reader->lines, length), ahead);
    csv->time.index = header->time_column;
    csv->time.date_index = header->date_column;
    char given = reader->options.decimal_mark, shown = decimal_mark_of(rows, header->delimiter);
    csv->time.decimal_mark = given && !(csv->is_recording && shown) ? given : shown;

    struct csv_preview preview;
    preview_open(&preview, rows, header, csv->time);
    int result = check_widths(csv, &preview, *first_row);
    if (result == 0 && !csv->is_recording)
        result = preview_find_keys(&preview, &header->names, &csv->time, reader->options.keys,
                                   &csv->keys);
    if (result == 0)
        csv->columns = describe_columns(reader, header, &csv->keys, &preview);
    csv->first_step_s = preview_first_step_s(&preview);
    preview_close(&preview);
    if (result < 0)
        return as_failure(reader_locate_error(reader));
    return csv->keys.count || csv->keys.rotation || !*first_row ? 0 : add_all_meters(reader, csv);
}

static int recognise(struct recording_reader *reader, void *state, char *line)
{
    struct csv_import *csv = state;
    char *copy = must(strdup(line));
    int result = read_metadata_line(reader, copy);
    free(copy);
    if (result != 0)
        return result < 0 ? result : 0;

    /* The options are for the other files that are read with a recording. */
    if (reader->metadata.format && strcmp(reader->metadata.format, "prony") == 0)
        reader->options.time_column = NULL;

    bool is_row = header_search_feed(&csv->search, reader, line, &csv->header);
    const struct header_search *search = &csv->search;
    if (!reader->metadata.format && (is_row || search->count))
        reader->metadata.format = "csv";
    reader->skipped[SKIPPED_LINE] = is_row          ? csv->header.skipped
                                    : search->count ? search->candidates[search->count - 1].skipped
                                                    : search->early_rows;
    if (!is_row)
        return 0;

    const struct cells *names = &csv->header.names;
    if (strcmp(names->items[0], "time_s") == 0 && names->count > 1 && strchr(names->items[1], '.'))
        reader->metadata.format = "prony";
    csv->is_recording = reader->has_interval_means = strcmp(reader->metadata.format, "prony") == 0;
    csv->time.unit_s = time_unit_of(&csv->header);
    csv->time.date_order = reader->options.date_order;
    result = begin_table(reader, csv, line);
    return result < 0 ? result : 1;
}

/* Reads what follows a number, as in "1.2 kW". A column with no unit takes its first cell's. */
static bool apply_unit_suffix(struct meter_record *meter, bool is_first, const char *suffix,
                              double *value)
{
    struct parsed_unit unit;
    suffix += strspn(suffix, " ");
    if (!unit_parse(suffix, &unit))
        return strcmp(suffix, meter->unit) == 0;
    if (is_first && (!*meter->unit || *meter->note))
        text_copy(meter->unit, sizeof meter->unit, unit.name);
    *value *= unit.factor;
    return strcmp(unit.name, meter->unit) == 0;
}

static void check_for_rounding(struct recording_reader *reader, const char *cell, const char *end)
{
    if (end - cell <= 4 || end[-4] != 'E' || end[-3] != '+')
        return;
    reader_warn(reader, "a spreadsheet may have rounded counters, which makes rates coarse");
}

/* Semicolons come from places where 1.234 is a thousand and more, but from other programs too. */
static void check_for_thousands(struct recording_reader *reader, struct csv_import *csv,
                                const char *cell)
{
    if (csv->time.decimal_mark || csv->header.delimiter != ';' || csv->warned_of_points ||
        !strchr(cell, '.'))
        return;
    csv->warned_of_points = true;
    reader_warn(reader,
                "the point of '%.40s' was taken to mark decimals; if it marks thousands, say so "
                "with --decimal comma",
                cell);
}

static int read_cell(struct recording_reader *reader, struct csv_import *csv,
                     struct csv_series *series, size_t index)
{
    struct csv_column *column = &csv->columns[index];
    struct csv_cell_state *state = &series->cells[index];
    const char *cell = reader->cells.items[index];
    double value;
    const char *rest = cell_number(cell, csv->time.decimal_mark, &value);
    if (!rest && cell_boolean(cell, &value))
        rest = "";
    else if (rest && column->record.kind == PRONY_COUNTER)
        check_for_rounding(reader, cell, rest);
    if (rest && *rest == ',' && !csv->time.decimal_mark && is_time_cell(cell)) {
        (void)fail_ambiguous_comma(cell);
        return as_failure(reader_locate_error(reader));
    }
    if (rest && !state->meter && add_meter(reader, column, series, state) < 0)
        return -EINVAL;

    size_t meter = (size_t)state->meter - 1;
    if (rest && !*rest) {
        value *= state->unit.factor;
    } else if (!rest || !apply_unit_suffix(&reader->meters[meter], isinf(reader->latest_s[meter]),
                                           rest, &value)) {
        if (!cell_is_unknown(cell))
            reader_skip(reader, &column->bad_cells, cell);
        return 0;
    }
    check_for_thousands(reader, csv, cell);
    column->has_numbers = true;
    if (column->is_increment && isinf(reader->latest_s[meter]) && csv->first_step_s > 0)
        reader_emit(reader, meter, reader->time_s - csv->first_step_s, 0);
    if (column->is_increment)
        value = state->total += value;
    reader_emit(reader, meter, reader->time_s, value);
    return 0;
}

/* Logs that were joined repeat their header, and may have other columns after it. */
static int read_other_line(struct recording_reader *reader, struct csv_import *csv)
{
    if (repeats_header(&csv->header, &reader->cells))
        return 0;
    char *line = cells_join(&reader->cells, csv->header.delimiter);
    struct csv_header next;
    int result = 0;
    if (is_like_header(&csv->header, &reader->cells) &&
        csv_header_parse(&next, reader, line, csv->header.delimiter)) {
        report_columns(reader, csv);
        end_table(csv);
        csv->header = next;
        result = begin_table(reader, csv, "");
    } else if (*line != '#' || !csv->is_recording) {
        const char *first = reader->cells.items[0];
        reader_skip(reader, &reader->skipped[SKIPPED_LINE], *first ? first : line);
    }
    free(line);
    return result < 0 ? result : 0;
}

static int read_time(struct recording_reader *reader, struct csv_import *csv)
{
    bool had_started = csv->time.started;
    int result = time_column_read(&csv->time, &reader->cells);
    if (result <= 0)
        return result < 0 ? as_failure(reader_locate_error(reader)) : 0;
    reader->time_s = csv->time.time_s;
    if (!had_started && !isnan(csv->time.origin_s))
        reader->metadata.origin_s = csv->time.origin_s;
    if (!had_started && csv->time.may_be_days)
        reader_warn(reader, "times were read as seconds; if they are a spreadsheet's day numbers, "
                            "name the column 'time (days)'");
    return 1;
}

static void read_region(struct recording_reader *reader, const struct csv_import *csv)
{
    struct recorded_span span;
    if (!region_row_parse(&reader->cells, csv->time.decimal_mark, &span))
        reader_skip(reader, &reader->skipped[SKIPPED_LINE], REGION_ROW_KEY);
    else if (reader->take_span)
        reader->take_span(reader->span_context, &span);
}

static int read_row(struct recording_reader *reader, void *state, char *line)
{
    struct csv_import *csv = state;
    const struct cells *cells = &reader->cells;
    cells_split(&reader->cells, line, csv->header.delimiter);
    if (cells->count == 0)
        return 0;
    if (csv->is_recording && strcmp(cells->items[0], REGION_ROW_KEY) == 0) {
        read_region(reader, csv);
        return 0;
    }
    int result = read_time(reader, csv);
    if (result <= 0)
        return result < 0 ? result : read_other_line(reader, csv);

    const char *time = cells->items[csv->time.index];
    if (cells->count > csv->header.names.count) {
        reader_skip(reader, &reader->skipped[SKIPPED_WIDE_ROW], time);
        return 0;
    }
    if (cells->width < csv->header.names.count && csv->has_full_rows)
        reader_skip(reader, &reader->skipped[SHORT_ROW], time);
    if ((result = find_series(reader, csv)) < 0)
        return result;
    struct csv_series *series = &csv->series[result];
    csv->rows++;

    /* A recording marks lost frames and a daemon's restart with a row of nothing but the time. */
    for (size_t i = 0; csv->is_recording && cells->count == 1 && i < reader->meter_count; i++)
        reader_emit(reader, i, reader->time_s, NAN);
    for (size_t i = 0; i < cells->count; i++)
        if (*cells->items[i] && csv->columns[i].is_meter &&
            (result = read_cell(reader, csv, series, i)) < 0)
            return result;
    return 1;
}

static void finish(struct recording_reader *reader, void *state)
{
    report_columns(reader, state);
}

static void release(void *state)
{
    struct csv_import *csv = state;
    header_search_free(&csv->search);
    end_table(csv);
}

const struct importer csv_importer = {
    .state_size = sizeof(struct csv_import),
    .recognise = recognise,
    .read = read_row,
    .finish = finish,
    .release = release,
};
