/* Reads regions' results back from JSON. */
#include "base/text.h"
#include "board/naming.h"
#include "region/report_json.h"

#include <math.h>
#include <string.h>

static bool is_derived(const char *name)
{
    return ends_with(name, "_w") || starts_with(name, "thread_");
}

static bool read_reading(struct region_report *report, struct region_row *row, const char *name,
                         json_t *reading)
{
    const char *source, *quality;
    double value, low = 0, high = 0;
    if (json_unpack(reading, "{s:F, s:s, s:s, s?F, s?F}", "value", &value, "source", &source,
                    "quality", &quality, "low", &low, "high", &high) < 0 ||
        !is_plain_name(name, "") || !is_plain_name(source, ""))
        return false;

    struct region_meter meter = {0};
    text_copy(meter.name, sizeof meter.name, name);
    text_copy(meter.source, sizeof meter.source, source);
    while (meter.quality < PRONY_ESTIMATED && strcmp(quality_name(meter.quality), quality) != 0)
        meter.quality++;
    int column = region_report_column(report, &meter);
    if (column < 0)
        return true;
    row->figures.values[column] = value;
    if (value > 0 && high > 0) {
        report->meters[column].low = low / value;
        report->meters[column].high = high / value;
    }
    return true;
}

static bool read_thread(struct region_row *row, json_t *object)
{
    int number, is_openmp;
    json_int_t tid = 0;
    struct thread_figures thread;
    if (json_unpack(object, "{s:i, s:b, s?I, s:F, s:F, s:F}", "thread", &number, "openmp",
                    &is_openmp, "tid", &tid, "calls", &thread.calls, "time_s", &thread.time_s,
                    "cpu_s", &thread.cpu_s) < 0)
        return false;
    thread.label = (struct thread_label){(uint32_t)number, (uint32_t)is_openmp, tid};
    return region_row_add_thread(row, &thread);
}

/* A document of 1.0 has no wall time, but its power was averaged over one. */
static void infer_wall_time(struct region_row *row, const json_t *object)
{
    double *values = row->figures.values;
    const double candidates[] = {
        values[COLUMN_WALL_TIME],
        results_row_value(object, "energy_j") / results_row_value(object, "power_w"),
        results_row_value(object, "wall_energy_estimate_j") /
            results_row_value(object, "wall_power_estimate_w"),
        values[COLUMN_THREAD_TIME],
    };
    for (size_t i = 0; !isfinite(values[COLUMN_WALL_TIME] = candidates[i]); i++)
        continue;
}

/* A row's parent is the last row, or an ancestor of it, that is one level further out. */
static int32_t parent_at(const struct region_report *report, int depth)
{
    int32_t parent = (int32_t)report->row_count - 1;
    while (parent != NO_PARENT && report->rows[parent].depth >= depth)
        parent = report->rows[parent].figures.parent;
    return parent;
}

static bool read_row(struct region_report *report, json_t *object)
{
    const char *name;
    int depth, is_brief, is_shared;
    double calls;
    json_t *meters, *threads = NULL, *member;
    if (json_unpack(object, "{s:s, s:i, s:F, s:b, s:b, s:o, s?o}", "name", &name, "depth", &depth,
                    "calls", &calls, "brief", &is_brief, "shared", &is_shared, "meters", &meters,
                    "threads", &threads) < 0)
        return false;
    struct region_row *row = region_report_add_row(report, parent_at(report, depth), name);
    if (!row || row->depth != depth || !(results_row_value(object, "time_s") >= 0))
        return false;
    row->figures.calls = calls;
    row->figures.flags = (is_brief ? ROW_BRIEF : 0) | (is_shared ? ROW_SHARED : 0);

    size_t index;
    json_object_foreach (meters, name, member)
        if (!is_derived(name) && !read_reading(report, row, name, member))
            return false;
    json_array_foreach (threads, index, member)
        if (!read_thread(row, member))
            return false;
    infer_wall_time(row, object);
    return true;
}

static void read_text(const json_t *document, const char *key, char *buffer, size_t size)
{
    const char *text = json_string_value(json_object_get(document, key));
    text_copy(buffer, size, text ? text : "");
}

int region_report_from_json(const json_t *document, struct region_report *report)
{
    region_report_init(report);
    json_t *rows = json_object_get(document, "regions"), *row;
    if (rows && !json_is_array(rows))
        return fail(-EBADMSG, "\"regions\" must be a list");
    size_t index;
    json_array_foreach (rows, index, row)
        if (!read_row(report, row))
            return fail(-EBADMSG, "\"regions[%zu]\" is not a valid region", index);
    report->mistakes = json_integer_value(json_object_get(document, "mistakes"));
    read_text(document, "first_mistake", report->first_mistake, sizeof report->first_mistake);
    read_text(document, "uncounted_children", report->uncounted_children,
              sizeof report->uncounted_children);
    return 0;
}
