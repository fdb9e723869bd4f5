#include "region/results.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memfd.h"
#include "base/text.h"
#include "base/utf8.h"
#include "board/naming.h"
#include "region/lifetime.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

/* A region is marked as shared if more than this fraction of its time overlapped other threads'. */
#define SHARED_FRACTION 0.02

/* A region's energy is unknown if more than this fraction of its time had no reading. */
#define UNMETERED_FRACTION 0.05

struct results_writer {
    struct region_context context;
    int64_t now_ns;
    json_t *rows;
    bool failed;
    char path[MAX_REGION_DEPTH * (MAX_REGION_NAME + 1)];
};

static json_t *sanitized_string(const char *text)
{
    char copy[sizeof accounting.first_misuse]; /* which is longer than a name */
    text_copy(copy, sizeof copy, text);
    return json_string(utf8_sanitize(copy));
}

static void add_reading(struct results_writer *writer, json_t *meters, const char *name,
                        double value, const struct meter_record *origin)
{
    if (!isfinite(value))
        return;
    json_t *reading = json_pack("{s:f, s:s, s:s, s:s}", "value", value, "unit", unit_of_name(name),
                                "source", origin->source, "quality", quality_name(origin->quality));
    if (origin->high > 0) {
        writer->failed |= json_object_set_new(reading, "low", json_real(value * origin->low)) < 0;
        writer->failed |= json_object_set_new(reading, "high", json_real(value * origin->high)) < 0;
    }
    writer->failed |= json_object_set_new(meters, name, reading) < 0;
}

static void add_channel(struct results_writer *writer, json_t *meters, enum channel channel,
                        struct channel_total total)
{
    struct meter_record record = monitor_record(writer->context.monitor, channel),
                        *origin = &record;
    bool is_estimate = origin->quality == PRONY_ESTIMATED;
    if (channel != ENERGY) {
        add_reading(writer, meters, meter_quantity(origin->name),
                    channel == TEMPERATURE ? total.amount : total.amount / (double)total.time_ns,
                    origin);
        return;
    }
    add_reading(writer, meters, is_estimate ? "wall_energy_estimate_j" : "energy_j", total.amount,
                origin);
    add_reading(writer, meters, is_estimate ? "wall_power_estimate_w" : "power_w",
                total.amount / seconds_of(total.time_ns), origin);
}

static bool lacks_energy(const struct results_writer *writer, const struct region_stats *region,
                         int64_t time_ns)
{
    bool is_stale = monitor_energy_is_stale(writer->context.monitor);
    if (region == &accounting.whole_run)
        return is_stale;
    int64_t missing_ns = region->unmetered_ns;
    for (const struct thread_region *node = region->per_thread; is_stale && node;
         node = node->next_in_region)
        missing_ns += stopwatch_ns(node, writer->now_ns) - node->attributed_ns[ENERGY];
    return (double)missing_ns > UNMETERED_FRACTION * (double)time_ns;
}

static json_t *meters_of(struct results_writer *writer, const struct region_stats *region,
                         int64_t time_ns)
{
    const struct monitor *monitor = writer->context.monitor;
    json_t *meters = json_object();
    add_reading(writer, meters, "time_s", seconds_of(time_ns),
                &(struct meter_record){.source = "clock"});
    for (enum channel channel = 0; monitor && channel < CHANNELS; channel++)
        if (monitor->meters[channel] && region->totals[channel].time_ns > 0 &&
            (channel != ENERGY || !lacks_energy(writer, region, time_ns)))
            add_channel(writer, meters, channel, region->totals[channel]);

    for (size_t i = 0; region->per_thread && i < writer->context.events->count; i++) {
        uint64_t count = 0;
        for (const struct thread_region *node = region->per_thread; node;
             node = node->next_in_region)
            count += node->counts[i];
        if (writer->context.counted[i])
            add_reading(writer, meters, writer->context.events->events[i].name, (double)count,
                        &(struct meter_record){.source = "perf"});
    }
    return meters;
}

static bool is_brief(const struct monitor *monitor, int64_t time_ns, uint64_t calls)
{
    return monitor && time_ns / (int64_t)calls < energy_tracker_resolution_ns(&monitor->energy);
}

static void add_rows(struct results_writer *writer, const struct region_stats *region, int depth)
{
    uint64_t calls = 0;
    int64_t time_ns = 0;
    for (const struct thread_region *node = region->per_thread; node; node = node->next_in_region) {
        int64_t ns = stopwatch_ns(node, writer->now_ns);
        calls += node->calls;
        time_ns += ns > 0 ? ns : 0;
    }
    if (calls == 0) /* only the parent process entered it */
        return;

    json_t *name = sanitized_string(region->name);
    size_t start = strlen(writer->path);
    text_format(writer->path + start, sizeof writer->path - start, "%s%s", depth ? "/" : "",
                name ? json_string_value(name) : "");
    bool shared =
        (double)region->shared_ns > SHARED_FRACTION * (double)region->totals[ENERGY].time_ns;
    json_t *row = json_pack("{s:s, s:o, s:i, s:I, s:b, s:b, s:o}", "path", writer->path, "name",
                            name, "depth", depth, "calls", (json_int_t)calls, "brief",
                            is_brief(writer->context.monitor, time_ns, calls), "shared", shared,
                            "meters", meters_of(writer, region, time_ns));
    writer->failed |= json_array_append_new(writer->rows, row) < 0;
    for (const struct region_stats *child = region->first_child; child; child = child->next_sibling)
        add_rows(writer, child, depth + 1);
    writer->path[start] = '\0';
}

static json_t *total_of(struct results_writer *writer)
{
    const struct monitor *monitor = writer->context.monitor;
    int64_t time_ns = 0;
    if (monitor)
        time_ns = monitor->elapsed_ns + (monitor->running ? writer->now_ns - monitor->start_ns : 0);
    return json_pack("{s:s*, s:o}", "energy_meter",
                     monitor ? energy_meters[monitor->energy_choice.kind].energy : NULL, "meters",
                     meters_of(writer, &accounting.whole_run, time_ns));
}

json_t *results_snapshot(void)
{
    struct results_writer writer = {.context = regions_lock(), .rows = json_array()};
    writer.now_ns = monotonic_ns();
    for (const struct region_stats *region = accounting.whole_run.first_child; region;
         region = region->next_sibling)
        add_rows(&writer, region, 0);
    json_t *results = json_pack(
        "{s:o, s:o, s:I, s:o}", "regions", writer.rows, "total", total_of(&writer), "mistakes",
        (json_int_t)accounting.misuse_count, "first_mistake",
        accounting.misuse_count ? sanitized_string(accounting.first_misuse) : json_null());
    regions_unlock();
    if (!writer.failed)
        return results;
    json_decref(results);
    return NULL;
}

bool results_are_empty(const json_t *results)
{
    return json_array_size(json_object_get(results, "regions")) == 0 &&
           json_integer_value(json_object_get(results, "mistakes")) == 0;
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

void results_send_to_stat(void)
{
    int fd = memfd_open_offered(REGION_SINK_VARIABLE, REGION_SINK_NAME, O_WRONLY | O_APPEND);
    json_t *results = fd >= 0 ? results_snapshot() : NULL;
    char *line = results_are_empty(results) ? NULL : json_dumps(results, JSON_COMPACT);
    if (line) { /* a single write, so that processes' lines do not interleave */
        size_t length = strlen(line);
        line[length] = '\n';
        file_write_all(fd, line, length + 1);
    }
    free(line);
    json_decref(results);
    file_close(&fd);
}
