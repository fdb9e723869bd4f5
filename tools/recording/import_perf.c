/* `perf stat -I -x,` prints a line for each event and interval:
 * time, [aggregation, [CPUs,]] count, unit, event, time counted, share counted, and derived
 * figures. */
#include "recording/reader.h"

#include "base/number.h"
#include "base/text.h"
#include "util/alloc.h"

#include <ctype.h>
#include <time.h>

struct perf_import {
    char delimiter;
    time_t started;
    double interval_start_s;
    struct perf_event_total {
        double value, time_s;
    } * totals; /* for each meter */
    size_t total_count;
    json_t *cores;
};

struct event_line {
    double time_s, count; /* the count is NAN where perf has none */
    double counted_pct;
    const char *aggregation, *unit;
    char event[METER_NAME_SIZE];
};

static bool parse_count_cell(const char *cell, double *count)
{
    const char *rest = cell_number(cell, strchr(cell, ',') ? ',' : '.', count);
    if (!rest)
        *count = NAN;
    return rest ? !*rest : starts_with(cell, "<not ");
}

static bool has_unclosed_slash(const char *event)
{
    const char *slash = strchr(event, '/');
    return slash && !strchr(slash + 1, '/');
}

static bool parse_event_line(const struct cells *cells, struct event_line *line)
{
    double unused;
    size_t at = 1;
    const char *time = cell_at(cells, 0), *point = strchr(time, '.');
    if (!point || strlen(point + 1) != 9 || !parse_double(time, &line->time_s))
        return false;

    line->aggregation = "";
    if (!parse_count_cell(cell_at(cells, at), &unused)) {
        line->aggregation = cell_at(cells, at++);
        at += parse_count_cell(cell_at(cells, at + 1), &unused);
    }
    if (!parse_count_cell(cell_at(cells, at), &line->count))
        return false;
    bool not_counted = strcmp(cell_at(cells, at), "<not counted>") == 0;
    line->unit = cell_at(cells, ++at);
    text_copy(line->event, sizeof line->event, cell_at(cells, ++at));

    /* perf does not quote the commas of cpu/event=0x3c,umask=0/. */
    while (has_unclosed_slash(line->event) && at + 1 < cells->count) {
        size_t length = strlen(line->event);
        text_format(line->event + length, sizeof line->event - length, ",%s", cells->items[++at]);
    }
    /* A cgroup's name or a variance may come before the time counted. */
    at += !parse_double(cell_at(cells, at + 1), &unused);
    if (!parse_count_cell(cell_at(cells, at + 2), &line->counted_pct))
        return false;

    /* "Not counted" at 100% means that the command slept for the whole interval. */
    if (not_counted && line->counted_pct == 100)
        line->count = 0;
    return *line->event && !parse_double(line->event, &unused) &&
           !parse_double(line->unit, &unused);
}

static int recognise(struct recording_reader *reader, void *state, char *text)
{
    struct perf_import *self = state;
    struct tm started = {.tm_isdst = -1};
    if (strptime(text, "# started on %a %b %d %H:%M:%S %Y", &started))
        self->started = mktime(&started);
    if (reader->metadata.format)
        return 0;

    struct event_line line;
    const char *after_time = text + strspn(text, " 0123456789.");
    if (!*after_time || !strchr(DELIMITERS, *after_time))
        return 0;
    self->delimiter = *after_time;
    cells_split(&reader->cells, text, self->delimiter);
    if (!parse_event_line(&reader->cells, &line))
        return 0;
    reader->metadata.format = "perf";
    reader->metadata.origin_s = self->started ? (double)self->started : NAN;
    return 1;
}

static void name_meter(struct perf_import *self, const struct event_line *line, char *name,
                       size_t size)
{
    const char *aggregation = line->aggregation;
    if (starts_with(aggregation, "CPU") && isdigit((unsigned char)aggregation[3]))
        text_format(name, size, "cpu%s.%s", aggregation + 3, line->event);
    else if (matches_globs((const char *[]){"S[0-9]*-C[0-9]*", NULL}, aggregation))
        text_format(name, size, "core%zu.%s", ordinal_of(&self->cores, aggregation), line->event);
    else if (strchr("SN", *aggregation ? *aggregation : ' ') &&
             !aggregation[1 + strspn(aggregation + 1, "0123456789")])
        text_format(name, size, "%s%s.%s", *aggregation == 'S' ? "package" : "numa",
                    aggregation + 1, line->event);
    else
        text_format(name, size, "%s%s%s", aggregation, *aggregation ? "." : "", line->event);
}

/* Sets the meter's unit, and returns the factor that converts perf's unit to it. */
static double convert_unit(const char *unit, struct meter_record *meter)
{
    static const struct {
        const char *perf_unit, *unit;
        double factor;
    } units[] = {{"Joules", "J", 1}, {"msec", "s", 1e-3}, {"ns", "s", 1e-9}, {"MiB", "B", 0x1p20}};
    for (size_t i = 0; i < LENGTH(units); i++) {
        if (strcmp(unit, units[i].perf_unit) == 0) {
            text_copy(meter->unit, sizeof meter->unit, units[i].unit);
            return units[i].factor;
        }
    }
    copy_as_utf8(meter->unit, sizeof meter->unit, unit);
    return 1;
}

static int emit_count(struct recording_reader *reader, struct perf_import *self,
                      const struct event_line *line)
{
    char name[METER_NAME_SIZE];
    name_meter(self, line, name, sizeof name);
    int index = reader_meter(reader, name, "perf");
    if (index < 0)
        return index;
    while (self->total_count < reader->meter_count)
        PUSH(self->totals, self->total_count)->time_s = NAN;

    struct meter_record *meter = &reader->meters[index];
    struct perf_event_total *total = &self->totals[index];
    meter->kind = PRONY_COUNTER;
    double count = line->count * convert_unit(line->unit, meter);
    if (total->time_s == line->time_s)
        return 1; /* the same event, asked for twice */
    if (!isnan(count) && line->counted_pct < 99.5) {
        meter->quality = PRONY_ESTIMATED;
        text_copy(meter->note, sizeof meter->note, "scaled up from part of the time");
    }

    /* perf prints deltas, so each unbroken sequence needs an initial total. */
    if (!isnan(count) && isnan(total->time_s))
        reader_emit(reader, (size_t)index, self->interval_start_s, total->value);
    total->value += isnan(count) ? 0 : count;
    total->time_s = isnan(count) ? NAN : line->time_s;
    reader_emit(reader, (size_t)index, line->time_s, isnan(count) ? NAN : total->value);
    return 1;
}

static int read_row(struct recording_reader *reader, void *state, char *text)
{
    struct perf_import *self = state;
    const struct cells *cells = &reader->cells;
    struct event_line line;
    cells_split(&reader->cells, text, self->delimiter);
    if (!parse_event_line(cells, &line)) {
        bool is_derived = !*cell_at(cells, 2) && !*cell_at(cells, 3) && cells->count > 4;
        if (cells->count && !is_derived && *cells->items[0] != '#' &&
            strcmp(cells->items[0], "summary") != 0)
            reader_skip(reader, &reader->skipped_lines, cells->items[0]);
        return 0;
    }
    if (line.time_s > reader->time_s)
        self->interval_start_s = fmax(reader->time_s, 0);
    reader->time_s = line.time_s;
    return emit_count(reader, self, &line);
}

static void release(void *state)
{
    struct perf_import *self = state;
    free(self->totals);
    json_decref(self->cores);
}

const struct importer perf_importer = {
    .state_size = sizeof(struct perf_import),
    .recognise = recognise,
    .read = read_row,
    .release = release,
};
