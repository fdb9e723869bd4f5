#include "region/report_json.h"

#include "base/array.h"
#include "base/text.h"
#include "base/utf8.h"
#include "board/naming.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* A row's power is always its energy over its wall time. */
static const struct {
    const char *energy, *power;
} powers[] = {
    {"energy_j", "power_w"},
    {"wall_energy_estimate_j", "wall_power_estimate_w"},
};

static bool set(json_t *object, const char *key, json_t *value)
{
    return json_object_set_new_nocheck(object, key, value) == 0;
}

/* An unknown value is left out, which is no failure. */
static bool set_number(json_t *object, const char *key, double value)
{
    return !isfinite(value) || set(object, key, json_real(value));
}

/* The mean of several runs may not be a whole number. */
static json_t *count_to_json(double count)
{
    if (!isfinite(count))
        return json_null();
    return count == floor(count) && fabs(count) < 0x1p62 ? json_integer((json_int_t)count)
                                                         : json_real(count);
}

static json_t *sanitized_string(const char *text)
{
    char copy[MAX_MISTAKE_TEXT];
    text_copy(copy, sizeof copy, text);
    return json_string(utf8_sanitize(copy));
}

static bool add_reading(json_t *meters, const char *name, double value,
                        const struct region_meter *origin)
{
    if (!isfinite(value))
        return true;
    json_t *reading = json_object();
    return set(meters, name, reading) && set_number(reading, "value", value) &&
           set(reading, "unit", json_string_nocheck(unit_of_name(name))) &&
           set(reading, "source", json_string_nocheck(origin->source)) &&
           set(reading, "quality", json_string_nocheck(quality_name(origin->quality))) &&
           (!(origin->high > 0) || (set_number(reading, "low", value * origin->low) &&
                                    set_number(reading, "high", value * origin->high)));
}

bool balance_to_json(json_t *meters, const char *prefix, const struct balance *balance)
{
    const struct {
        const char *suffix;
        double value;
    } figures[] = {
        {"min_s", balance->times.min},
        {"mean_s", balance->times.mean},
        {"max_s", balance->times.max},
        {"imbalance_pct", balance_imbalance_pct(balance)},
    };
    bool ok = true;
    for (size_t i = 0; i < LENGTH(figures) && balance->times.count > 1; i++) {
        char name[32];
        text_format(name, sizeof name, "%s_%s", prefix, figures[i].suffix);
        ok &=
            add_reading(meters, name, figures[i].value, &(struct region_meter){.source = "clock"});
    }
    return ok;
}

static const char *power_name(const char *energy)
{
    for (size_t i = 0; i < LENGTH(powers); i++)
        if (strcmp(powers[i].energy, energy) == 0)
            return powers[i].power;
    return NULL;
}

static json_t *unless_failed(json_t *value, bool ok)
{
    if (ok)
        return value;
    json_decref(value);
    return NULL;
}

json_t *region_meters_to_json(const struct region_report *report, const struct region_row *row)
{
    json_t *meters = json_object();
    const double *values = row->figures.values;
    bool ok = true;
    for (size_t i = 0; i < report->meter_count; i++) {
        const struct region_meter *meter = &report->meters[i];
        const char *power = power_name(meter->name);
        ok &= add_reading(meters, meter->name, values[i], meter);
        if (power)
            ok &= add_reading(meters, power, values[i] / values[COLUMN_WALL_TIME], meter);
    }
    struct balance balance = region_row_balance(row);
    return unless_failed(meters, ok && balance_to_json(meters, "thread", &balance));
}

/* A thread's energy is the part of the region's that its own CPU time accounts for. */
static json_t *thread_to_json(const struct region_report *report, const struct region_row *row,
                              const struct thread_figures *thread)
{
    json_t *object =
        json_pack("{s:I, s:b, s:o}", "thread", (json_int_t)thread->label.number, "openmp",
                  (int)thread->label.is_openmp, "calls", count_to_json(thread->calls));
    bool ok = (!thread->label.tid || set(object, "tid", json_integer(thread->label.tid))) &&
              set_number(object, "time_s", thread->time_s) &&
              set_number(object, "cpu_s", thread->cpu_s);
    for (size_t i = 0; i < LENGTH(powers); i++)
        ok &=
            set_number(object, powers[i].energy,
                       region_row_value(row, region_report_find_column(report, powers[i].energy)) *
                           thread->cpu_s / row->figures.values[COLUMN_CPU_TIME]);
    return unless_failed(object, ok);
}

/* A region that only the main thread entered needs no list. */
static bool add_threads(json_t *object, const struct region_report *report,
                        const struct region_row *row)
{
    if (row->thread_count == 0 || (row->thread_count == 1 && row->threads->label.number == 0))
        return true;
    json_t *threads = json_array();
    bool ok = set(object, "threads", threads);
    for (size_t i = 0; ok && i < row->thread_count; i++)
        ok = json_array_append_new(threads, thread_to_json(report, row, &row->threads[i])) == 0;
    struct thread_label slowest = row->threads[region_row_balance(row).slowest].label;
    return ok &&
           (row->thread_count == 1 || set(object, "slowest_thread", json_integer(slowest.number)));
}

static json_t *row_to_json(const struct region_report *report, const struct region_row *row,
                           const char *path)
{
    const struct region_figures *figures = &row->figures;
    json_t *object = json_pack(
        "{s:s, s:s, s:i, s:o, s:b, s:b, s:o}", "path", path, "name", figures->name, "depth",
        row->depth, "calls", count_to_json(figures->calls), "brief", figures->flags & ROW_BRIEF,
        "shared", figures->flags & ROW_SHARED, "meters", region_meters_to_json(report, row));
    return unless_failed(object, object && add_threads(object, report, row));
}

static json_t *rows_to_json(const struct region_report *report)
{
    char path[MAX_REGION_PATH];
    char *ends[MAX_REGION_DEPTH] = {0}; /* of the path of the last row at each depth */
    size_t *order = region_report_order(report);
    json_t *rows = json_array();
    bool ok = order != NULL;
    for (size_t i = 0; ok && i < report->row_count; i++) {
        const struct region_row *row = &report->rows[order[i]];
        char *start = row->depth > 0 ? stpcpy(ends[row->depth - 1], "/") : path;
        ends[row->depth] = stpcpy(start, row->figures.name);
        ok = json_array_append_new(rows, row_to_json(report, row, path)) == 0;
    }
    free(order);
    return unless_failed(rows, ok);
}

json_t *region_report_to_json(const struct region_report *report)
{
    const char *uncounted = report->uncounted_children;
    return json_pack("{s:o, s:I, s:o, s:o*}", "regions", rows_to_json(report), "mistakes",
                     (json_int_t)report->mistakes, "first_mistake",
                     report->mistakes ? sanitized_string(report->first_mistake) : json_null(),
                     "uncounted_children", *uncounted ? sanitized_string(uncounted) : NULL);
}

json_t *results_row(const json_t *results, const char *path)
{
    size_t index;
    json_t *row;
    if (!path)
        return json_object_get(results, "total");
    json_array_foreach (json_object_get(results, "regions"), index, row)
        if (strcmp(json_string_value(json_object_get(row, "path")), path) == 0)
            return row;
    return NULL;
}

double results_row_value(const json_t *row, const char *meter)
{
    const json_t *reading = json_object_get(json_object_get(row, "meters"), meter);
    const json_t *value = strcmp(meter, "calls") == 0 ? json_object_get(row, "calls")
                                                      : json_object_get(reading, "value");
    return json_is_number(value) ? json_number_value(value) : NAN;
}
