#include "recording/import_csv_columns.h"

#include "base/text.h"
#include "board/naming.h"
#include "recording/reader_time.h"
#include "util/alloc.h"

#include <ctype.h>

enum { NEWEST_VERSION = 1 };

/* 0 where there is none. */
static double number_or_zero(const char *cell)
{
    double value;
    return cell_number(cell, strchr(cell, ',') ? ',' : '.', &value) ? value : 0;
}

static int read_meter(struct recording_reader *reader, const struct cells *cells)
{
    int index = reader_meter(reader, cell_at(cells, 1), "");
    if (index < 0)
        return index;
    struct meter_record *meter = &reader->meters[index];
    bool is_counter = strcasecmp(cell_at(cells, 3), kind_name(PRONY_COUNTER)) == 0;
    meter->kind = is_counter ? PRONY_COUNTER : PRONY_GAUGE;
    for (int quality = PRONY_MEASURED; quality <= PRONY_ESTIMATED; quality++)
        if (strcasecmp(cell_at(cells, 5), quality_name(quality)) == 0)
            meter->quality = (uint8_t)quality;
    copy_as_utf8(meter->unit, sizeof meter->unit, cell_at(cells, 2));
    copy_as_utf8(meter->source, sizeof meter->source, cell_at(cells, 4));
    copy_as_utf8(meter->note, sizeof meter->note, cell_at(cells, 8));
    meter->low = number_or_zero(cell_at(cells, 6));
    meter->high = number_or_zero(cell_at(cells, 7));
    return 1;
}

static int read_fields(struct recording_reader *reader, const char *key, const struct cells *cells)
{
    struct recording_metadata *metadata = &reader->metadata;
    struct timestamp origin;
    if (strcasecmp(key, "prony recording") == 0) {
        metadata->format = "prony";
        if (number_or_zero(cell_at(cells, 1)) > NEWEST_VERSION)
            return fail_at_line(reader, "version %s of the format needs a newer prony",
                                cell_at(cells, 1));
    } else if (strcmp(key, "origin") == 0 && timestamp_parse(cell_at(cells, 1), &origin)) {
        metadata->origin_s = timestamp_utc_s(&origin);
    } else if (strcmp(key, "machine") == 0) {
        copy_as_utf8(metadata->model_name, sizeof metadata->model_name, cell_at(cells, 1));
        metadata->cpu_count = (size_t)fmin(fabs(number_or_zero(cell_at(cells, 2))), UINT32_MAX);
        metadata->base_mhz = number_or_zero(cell_at(cells, 3));
        copy_as_utf8(metadata->host, sizeof metadata->host, cell_at(cells, 4));
    } else if (strcmp(key, "command") == 0) {
        copy_as_utf8(metadata->command, sizeof metadata->command, cell_at(cells, 1));
    } else if (strcmp(key, "meter") == 0 && cells->count > 5) {
        return read_meter(reader, cells);
    } else { /* in another program's file, it may be the header */
        return metadata->format && strcmp(metadata->format, "prony") == 0;
    }
    return 1;
}

int read_metadata_line(struct recording_reader *reader, char *line)
{
    struct cells *cells = &reader->cells;
    line += strspn(line, " " DELIMITERS);
    if (line[*line == '"'] != '#')
        return 0;
    for (char *end = strchr(line, '\0'); end > line && strchr(" " DELIMITERS, end[-1]);)
        *--end = '\0';

    /* A quote that goes on past the first delimiter holds the whole row, as one cell. */
    size_t key_length = 1 + strcspn(line + 1, "\"" DELIMITERS);
    if (*line == '"' && line[key_length] != '"') {
        cells_split(cells, line, '\0');
        line = cells->items[0];
    }
    cells_split(cells, line, line[strcspn(line, DELIMITERS)]);
    return read_fields(reader, text_trim(cells->items[0] + 1), cells);
}

static bool has_scope(const char *name)
{
    for (int kind = 0; kind < SCOPE_KINDS; kind++) {
        if (!starts_with(name, scope_name(kind)))
            continue;
        const char *rest = name + strlen(scope_name(kind));
        if (rest[strspn(rest, "0123456789")] == '.')
            return true;
    }
    return false;
}

static bool is_counter_name(const char *name, const char *unit)
{
    static const char *const levels[] = {"*_rss_bytes", "*_cpus",  "*_concurrency", "*_per_*",
                                         "*_latency_*", "*_ratio", "app.*",         NULL};
    if (!has_scope(name))
        return false;
    return strcmp(unit, "J") == 0 ||
           ((!*unit || has_word("s ns B", unit)) && !matches_globs(levels, name));
}

static void infer_from_name(struct csv_column *column, const char *name, const char *stated_unit)
{
    struct meter_record *meter = &column->record;
    char lower[METER_NAME_SIZE];
    for (size_t i = 0; i < sizeof lower; i++)
        lower[i] = (char)tolower((unsigned char)meter->name[i]);

    column->unit = unit_of_column(name);
    if (!*column->unit.name)
        column->unit = unit_from_text(stated_unit);
    if (!*column->unit.name && !name_has_word(name, "per") &&
        (has_word("p power", lower) || strstr(lower, "watt"))) {
        column->unit = unit_from_text("W");
        text_copy(meter->note, sizeof meter->note, "taken to be watts, by its name");
    }
    text_copy(meter->unit, sizeof meter->unit, column->unit.name);
    text_copy(meter->source, sizeof meter->source, "csv");
    meter->kind = is_counter_name(lower, meter->unit) ? PRONY_COUNTER : PRONY_GAUGE;
    if (strstr(lower, "estimate"))
        meter->quality = PRONY_ESTIMATED;
}

/* Whether some column of watts is this energy divided by the step from row to row. */
static bool matches_a_power(const struct csv_column *columns, size_t count,
                            const struct csv_preview *preview, double mean_j)
{
    double watts = mean_j / preview_first_step_s(preview);
    for (size_t i = 0; preview->count > 2 && i < count; i++) {
        if (!columns[i].is_meter || strcmp(columns[i].unit.name, "W") != 0)
            continue;
        struct column_trend power = preview_trend(preview, i);
        if (fabs(power.sum / (double)power.numbers * columns[i].unit.factor / watts - 1) < 0.03)
            return true;
    }
    return false;
}

/* Energy that rises is a running total, which may wrap around now and then. Energy that falls is a
 * battery's charge. Energy that does both is that of each row's own interval. */
static void infer_kind(struct recording_reader *reader, struct csv_column *columns, size_t count,
                       const struct csv_preview *preview, size_t index)
{
    struct csv_column *column = &columns[index];
    struct meter_record *meter = &column->record;
    const char *first = preview->count ? cell_at(&preview->rows[0].cells, index) : "";
    struct parsed_unit unit = column->unit;
    if (!*unit.name)
        unit_parse(first + strspn(first, "0123456789.,+- "), &unit);
    bool is_energy = strcmp(unit.name, "J") == 0;
    bool says_total = name_has_word(meter->name, "cumulative accumulated counter total");
    if (!is_energy && !says_total && !name_has_word(meter->name, "energy"))
        return;

    struct column_trend trend = preview_trend(preview, index);
    bool rises =
        trend.rises > 0 && trend.falls <= trend.rises / 3 && trend.falls <= 1 + trend.rises / 20;
    if (!is_energy) {
        bool is_level = has_word("W % C MHz V A MiB", unit.name) && *unit.name;
        bool is_sure = name_has_word(meter->name, "cumulative accumulated") || trend.rises >= 10;
        if (rises && !trend.falls && is_sure && !is_level)
            meter->kind = PRONY_COUNTER;
        return;
    }
    if (name_has_word(meter->name, "max range capacity remaining full") ||
        (trend.falls > 1 && trend.rises <= trend.falls / 20))
        return;

    meter->kind = PRONY_COUNTER;
    bool is_still = !trend.rises && !trend.falls;
    bool may_pause = says_total || unit.factor >= 3600 || trend.numbers < 2 || *first == '0';
    column->is_increment =
        name_has_word(meter->name, "delta interval") || (is_still ? !may_pause : !rises) ||
        (!says_total && trend.rises + 1 < trend.numbers &&
         matches_a_power(columns, count, preview, trend.sum / (double)trend.numbers * unit.factor));
    if (column->is_increment)
        reader_warn(reader,
                    "'%s' was read as the energy since the row before; if it is a running "
                    "total, say so with --counter",
                    meter->name);
}

static bool is_listed(const char *const *names, const char *name)
{
    for (; names && *names; names++)
        if (strcmp(*names, name) == 0)
            return true;
    return false;
}

static void name_column(struct csv_column *column, const char *given, size_t index, json_t **taken)
{
    char *name = column->record.name, start[METER_NAME_SIZE - 24];
    size_t seen = json_object_size(*taken);
    copy_as_utf8(name, METER_NAME_SIZE, given);
    if (*name && ordinal_of(taken, name) == seen)
        return;
    copy_as_utf8(start, sizeof start, given);
    text_format(name, METER_NAME_SIZE, "%s%scolumn %zu", start, *start ? ", " : "", index + 1);
}

/* The cells point into the returned text. */
static char *split_units(const struct csv_header *header, struct cells *units)
{
    char *line = must(strdup(header->units ? header->units : ""));
    cells_split(units, line, header->delimiter);
    for (size_t i = 0; i < units->count; i++) {
        units->items[i] += strspn(units->items[i], "([");
        units->items[i][strcspn(units->items[i], ")]")] = '\0';
    }
    return line;
}

/* pandas writes the rows' numbers first, under no name. */
static bool is_row_number(const struct csv_header *header, const struct csv_preview *preview,
                          size_t index)
{
    if (index > 0 || *header->names.items[0])
        return false;
    struct column_trend trend = preview_trend(preview, 0);
    return trend.rises + 1 == trend.numbers;
}

struct csv_column *describe_columns(struct recording_reader *reader,
                                    const struct csv_header *header, const struct csv_keys *keys,
                                    const struct csv_preview *preview)
{
    struct csv_column *columns = must(calloc(header->names.count, sizeof *columns));
    struct cells units = {0};
    char *units_line = split_units(header, &units), **names = csv_header_full_names(header);
    json_t *taken = NULL;
    for (size_t i = 0; i < header->names.count; i++) {
        struct csv_column *column = &columns[i];
        column->is_meter = (int)i != header->time_column && (int)i != header->date_column &&
                           !is_row_number(header, preview, i);
        for (size_t key = 0; key < keys->count; key++)
            column->is_meter &= keys->columns[key] != i;
        name_column(column, names[i], i, &taken);
        infer_from_name(column, names[i], cell_at(&units, i));
    }
    for (size_t i = 0; i < header->names.count; i++) {
        struct csv_column *column = &columns[i];
        if (is_listed(reader->options.counters, names[i]))
            column->record.kind = PRONY_COUNTER;
        else if (column->is_meter && column->record.kind == PRONY_GAUGE &&
                 strcmp(reader->metadata.format, "prony") != 0)
            infer_kind(reader, columns, header->names.count, preview, i);
        free(names[i]);
    }
    json_decref(taken);
    free(names);
    free(units.items);
    free(units_line);
    return columns;
}

double time_unit_of(const struct csv_header *header)
{
    struct cells units = {0};
    char *line = split_units(header, &units);
    double unit_s = seconds_in_unit_of(header->names.items[header->time_column]);
    if (!unit_s)
        unit_s = seconds_in_unit_of(cell_at(&units, (size_t)header->time_column));
    free(units.items);
    free(line);
    return unit_s;
}
