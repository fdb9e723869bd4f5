#include "recording/import_csv_columns.h"

#include "base/text.h"
#include "board/naming.h"
#include "recording/reader_time.h"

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

bool bracketed_unit(const char *name, char *unit, size_t size)
{
    const char *open = strrchr(name, ends_with(name, ")") ? '(' : '[');
    return open && (ends_with(name, ")") || ends_with(name, "]")) && !isdigit((uint8_t)open[1]) &&
           text_format(unit, size, "%.*s", (int)strlen(open) - 2, open + 1);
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

void infer_meter_from_name(struct meter_record *meter)
{
    char lower[METER_NAME_SIZE], unit[sizeof meter->unit];
    for (size_t i = 0; i < sizeof lower; i++)
        lower[i] = (char)tolower((unsigned char)meter->name[i]);

    if (!bracketed_unit(meter->name, unit, sizeof unit))
        text_copy(unit, sizeof unit, unit_of_name(lower));
    if (has_word("°C degC ℃", unit))
        text_copy(unit, sizeof unit, "C");
    if (!*unit && (has_word("p w power", lower) || strstr(lower, "watt"))) {
        text_copy(unit, sizeof unit, "W");
        text_copy(meter->note, sizeof meter->note, "taken to be watts, by its name");
    }
    text_copy(meter->unit, sizeof meter->unit, unit);
    meter->kind = is_counter_name(lower, unit) ? PRONY_COUNTER : PRONY_GAUGE;
    if (strstr(lower, "estimate"))
        meter->quality = PRONY_ESTIMATED;
}
