/* `perf stat -I -x,` prints a line for each event and interval:
 * time, [aggregation, [CPUs,]] count, unit, event, time counted, share counted, and derived
 * figures. With -j, each line is a JSON object. */
#include "recording/reader.h"

#include "base/number.h"
#include "base/text.h"
#include "util/alloc.h"

#include <ctype.h>
#include <time.h>

struct perf_import {
    char delimiter; /* 0 for JSON */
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
    char aggregation[64], unit[16], event[METER_NAME_SIZE], cgroup[256];
};

static bool parse_count_text(const char *text, double *count)
{
    const char *rest = cell_number(text, strchr(text, ',') ? ',' : '.', count);
    if (!rest)
        *count = NAN;
    return rest ? !*rest : starts_with(text, "<not ");
}

static bool is_digits(const char *text)
{
    return *text && !text[strspn(text, "0123456789")];
}

/* perf does not quote a decimal comma, so one number may take two cells. No whole number that is
 * read here has another after it. */
static bool scan_count(const struct cells *cells, size_t *at, double *count)
{
    char joined[64];
    const char *cell = cell_at(cells, (*at)++);
    if (!is_digits(cell) || !is_digits(cell_at(cells, *at)))
        return parse_count_text(cell, count);
    return text_format(joined, sizeof joined, "%s,%s", cell, cells->items[(*at)++]) &&
           parse_count_text(joined, count);
}

/* "Not counted" at 100% means that the command slept for the whole interval. */
static void count_sleep_as_zero(struct event_line *line, const char *count)
{
    if (count && strcmp(count, "<not counted>") == 0 && line->counted_pct == 100)
        line->count = 0;
}

static bool has_unclosed_slash(const char *event)
{
    const char *slash = strchr(event, '/');
    return slash && !strchr(slash + 1, '/');
}

static bool parse_cells(const struct cells *cells, struct event_line *line)
{
    static const char *const groups_of_cpus[] = {"S[0-9]", "S[0-9][0-9]", "S[0-9]*-[A-Z]*",
                                                 "N[0-9]", "N[0-9][0-9]", NULL};
    double unused;
    size_t at = 1;
    const char *time = cell_at(cells, 0), *point = strchr(time, '.');
    if (!point || strlen(point + 1) != 9 || !parse_double(time, &line->time_s))
        return false;

    if (!parse_count_text(cell_at(cells, at), &unused)) {
        copy_as_utf8(line->aggregation, sizeof line->aggregation, cell_at(cells, at++));
        at += matches_globs(groups_of_cpus, line->aggregation); /* their number */
    }
    const char *count = cell_at(cells, at);
    if (!scan_count(cells, &at, &line->count))
        return false;
    copy_as_utf8(line->unit, sizeof line->unit, cell_at(cells, at++));
    text_copy(line->event, sizeof line->event, cell_at(cells, at++));

    /* Nor does it quote the commas of cpu/event=0x3c,umask=0/. */
    while (has_unclosed_slash(line->event) && at < cells->count) {
        size_t length = strlen(line->event);
        text_format(line->event + length, sizeof line->event - length, ",%s", cells->items[at++]);
    }
    /* A cgroup's name and a variance may come before the time counted. */
    if (!is_digits(cell_at(cells, at)) && !ends_with(cell_at(cells, at), "%"))
        text_copy(line->cgroup, sizeof line->cgroup, cell_at(cells, at++));
    at += ends_with(cell_at(cells, at + 1), "%") ? 2 : ends_with(cell_at(cells, at), "%");
    at++;
    if (!scan_count(cells, &at, &line->counted_pct))
        return false;
    count_sleep_as_zero(line, count);
    return *line->event && !parse_double(line->event, &unused) &&
           !parse_double(line->unit, &unused);
}

static const char *text_member(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static bool parse_object(const char *text, struct event_line *line)
{
    static const char *const places[] = {"cpu", "core",   "cache", "cluster",
                                         "die", "socket", "node",  "thread"};
    json_t *object = json_loads(text, JSON_DECODE_INT_AS_REAL, NULL);
    const char *count = text_member(object, "counter-value");
    bool is_event = json_unpack(object, "{sF sF}", "interval", &line->time_s, "pcnt-running",
                                &line->counted_pct) == 0 &&
                    parse_count_text(count, &line->count);
    copy_as_utf8(line->unit, sizeof line->unit, text_member(object, "unit"));
    copy_as_utf8(line->event, sizeof line->event, text_member(object, "event"));
    copy_as_utf8(line->cgroup, sizeof line->cgroup, text_member(object, "cgroup"));
    for (size_t i = 0; i < LENGTH(places) && !*line->aggregation; i++)
        if (*text_member(object, places[i]))
            text_format(line->aggregation, sizeof line->aggregation, "%s%s", i == 0 ? "CPU" : "",
                        text_member(object, places[i]));
    count_sleep_as_zero(line, count);
    json_decref(object);
    return is_event && *line->event;
}

static bool parse_event_line(struct recording_reader *reader, const struct perf_import *self,
                             char *text, struct event_line *line)
{
    *line = (struct event_line){0};
    bool is_object = !self->delimiter && parse_object(text, line);
    cells_split(&reader->cells, text, self->delimiter);
    return self->delimiter ? parse_cells(&reader->cells, line) : is_object;
}

static int recognise(struct recording_reader *reader, void *state, char *text)
{
    struct perf_import *self = state;
    struct tm started = {.tm_isdst = -1};
    if (strptime(text, "# started on %a %b %d %H:%M:%S %Y", &started))
        self->started = mktime(&started);
    if (reader->metadata.format && *text != '{')
        return 0;

    struct event_line line;
    const char *after_time = text + strspn(text, " 0123456789.");
    if (*text != '{' && (!*after_time || !strchr(DELIMITERS, *after_time)))
        return 0;
    self->delimiter = *text == '{' ? '\0' : *after_time;
    if (!parse_event_line(reader, self, text, &line))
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
    char event[METER_NAME_SIZE], name[METER_NAME_SIZE], label[sizeof line->cgroup + 8];
    name_meter(self, line, event, sizeof event);
    text_format(label, sizeof label, "%s%s", *line->cgroup ? "cgroup=" : "", line->cgroup);
    keyed_name(name, event, label);
    int index = reader_meter(reader, name, "perf");
    if (index < 0)
        return index;
    while (self->total_count < reader->meter_count)
        PUSH(self->totals, self->total_count)->time_s = NAN;

    struct meter_record *meter = &reader->meters[index];
    struct perf_event_total *total = &self->totals[index];
    meter->kind = PRONY_COUNTER;
    double count = line->count * convert_unit(line->unit, meter);
    if (total->time_s == line->time_s) {
        reader_skip(reader, &reader->skipped[SKIPPED_DUPLICATE], name);
        return 0;
    }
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
    if (!parse_event_line(reader, self, text, &line)) {
        bool is_derived = self->delimiter
                              ? !*cell_at(cells, 2) && !*cell_at(cells, 3) && cells->count > 4
                              : strstr(text, "\"metric-value\"") && !strstr(text, "\"event\"");
        if (cells->count && !is_derived && *cells->items[0] != '#' &&
            strcmp(cells->items[0], "summary") != 0)
            reader_skip(reader, &reader->skipped[SKIPPED_LINE], cells->items[0]);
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
