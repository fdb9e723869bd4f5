#include "measure/regions.h"

#include "base/text.h"
#include "client/energy.h"
#include "region/accounting.h"
#include "region/results.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define ROW_SHAPE "{s:s, s:s, s:i, s:I, s:b, s:b, s:{}}"

/* Processes that ran one after another still add up to a little more than one of our readings. */
#define OVERLAP_SLACK 1.05

int regions_listen(void)
{
    char path[64];
    int sink = memfd_create(REGION_SINK_NAME, MFD_CLOEXEC);
    text_format(path, sizeof path, "/proc/%d/fd/%d", getpid(), sink);
    if (sink >= 0)
        setenv(REGION_SINK_VARIABLE, path, 1);
    return sink;
}

static bool is_sum(const char *meter)
{
    return !has_word("W MHz % C", unit_of_name(meter));
}

static bool is_energy(const char *meter)
{
    return has_word("W J", unit_of_name(meter));
}

/* The range of an estimate keeps its proportions. */
static void set_value(json_t *reading, double value)
{
    double old = json_number_value(json_object_get(reading, "value"));
    for (const char *const *key = (const char *const[]){"low", "high", NULL}; *key; key++) {
        json_t *bound = json_object_get(reading, *key);
        if (bound && old > 0)
            json_real_set(bound, json_real_value(bound) * value / old);
    }
    json_object_set_new(reading, "value", json_real(value));
}

static void add_count(json_t *to, const json_t *from, const char *key)
{
    json_t *count = json_object_get(to, key);
    json_int_t sum;
    if (!__builtin_add_overflow(json_integer_value(count),
                                json_integer_value(json_object_get(from, key)), &sum))
        json_integer_set(count, sum);
}

static void merge_row(json_t *into, const json_t *row)
{
    const char *meter;
    json_t *reading, *meters = json_object_get(into, "meters");
    double share = results_row_value(row, "time_s") /
                   (results_row_value(row, "time_s") + results_row_value(into, "time_s"));
    json_object_foreach (json_object_get(row, "meters"), meter, reading) {
        double ours = results_row_value(into, meter), theirs = results_row_value(row, meter);
        if (isnan(ours))
            json_object_set(meters, meter, reading);
        else if (is_sum(meter))
            set_value(json_object_get(meters, meter), ours + theirs);
        else if (strcmp(meter, "temp_c") == 0)
            set_value(json_object_get(meters, meter), fmax(ours, theirs));
        else if (isfinite(share))
            set_value(json_object_get(meters, meter), ours + share * (theirs - ours));
    }
    add_count(into, row, "calls");
    for (const char *const *mark = (const char *const[]){"brief", "shared", NULL}; *mark; mark++)
        if (json_is_true(json_object_get(row, *mark)))
            json_object_set(into, *mark, json_true());
}

static const char *path_of(const json_t *row)
{
    return json_string_value(json_object_get(row, "path"));
}

/* After the last row within its parent, whose path its own begins with. */
static void insert_row(json_t *rows, json_t *row)
{
    size_t parent = strlen(path_of(row)) - json_string_length(json_object_get(row, "name"));
    size_t at = json_array_size(rows);
    while (parent > 0 && at > 0) {
        const char *other = path_of(json_array_get(rows, at - 1));
        if (strncmp(other, path_of(row), parent - 1) == 0 &&
            (other[parent - 1] == '/' || !other[parent - 1]))
            break;
        at--;
    }
    json_array_insert(rows, at, row);
}

/* Anything that the command runs can write to the sink. */
static bool is_well_formed(json_t *row)
{
    const char *path, *name;
    int depth, mark;
    json_int_t calls;
    return json_unpack(row, ROW_SHAPE, "path", &path, "name", &name, "depth", &depth, "calls",
                       &calls, "brief", &mark, "shared", &mark, "meters") == 0 &&
           ends_with(path, name) && depth >= 0 && depth < MAX_REGION_DEPTH;
}

static void merge_process(json_t *merged, const json_t *results)
{
    size_t index;
    json_t *row, *rows = json_object_get(merged, "regions");
    json_array_foreach (json_object_get(results, "regions"), index, row) {
        json_t *same = is_well_formed(row) ? results_row(merged, path_of(row)) : NULL;
        if (same)
            merge_row(same, row);
        else if (is_well_formed(row) && json_array_size(rows) < MAX_REGIONS)
            insert_row(rows, row);
    }
    add_count(merged, results, "mistakes");
    json_t *first = json_object_get(results, "first_mistake");
    if (json_is_string(first) && !json_object_get(merged, "first_mistake"))
        json_object_set(merged, "first_mistake", first);
}

static void scale_meters(json_t *rows, bool (*chosen)(const char *meter), double factor)
{
    size_t index;
    const char *meter;
    json_t *row, *reading;
    json_array_foreach (rows, index, row)
        json_object_foreach (json_object_get(row, "meters"), meter, reading)
            if (chosen(meter))
                set_value(reading, factor * results_row_value(row, meter));
}

/* Each process shares the machine's energy among its own threads, and knows of no other. */
static void share_among_processes(json_t *rows, const struct figures *figures)
{
    size_t index;
    json_t *row;
    double claimed = 0, drawn = measured_energy_j(figures);
    json_array_foreach (rows, index, row)
        if (json_integer_value(json_object_get(row, "depth")) == 0)
            claimed += fmax(0, results_row_value(row, "energy_j"));
    if (!(claimed > OVERLAP_SLACK * drawn))
        return;
    scale_meters(rows, is_energy, drawn / claimed);
    json_array_foreach (rows, index, row)
        json_object_set(row, "shared", json_true());
}

static void average_over_runs(json_t *rows, size_t runs)
{
    size_t index;
    json_t *row;
    scale_meters(rows, is_sum, 1 / (double)runs);
    json_array_foreach (rows, index, row)
        json_object_set_new(row, "calls",
                            json_quantity(results_row_value(row, "calls") / (double)runs));
}

void regions_collect(int sink, struct run_report *report)
{
    FILE *stream = lseek(sink, 0, SEEK_END) > 0 ? fdopen(dup(sink), "r") : NULL;
    if (!stream)
        return;
    rewind(stream);
    size_t processes = 0;
    json_t *merged = must(json_pack("{s:[], s:i}", "regions", "mistakes", 0));
    for (json_t *results; (results = json_loadf(stream, JSON_DISABLE_EOF_CHECK, NULL));) {
        merge_process(merged, results);
        json_decref(results);
        processes++;
    }
    fclose(stream);

    json_t *rows = json_object_get(merged, "regions");
    average_over_runs(rows, report->runs);
    if (processes > report->runs)
        share_among_processes(rows, &report->figures);
    if (results_are_empty(merged))
        json_decref(merged);
    else
        report->regions = merged;
}
