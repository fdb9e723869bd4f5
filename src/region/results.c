#include "region/results.h"

#include "base/text.h"
#include "board/naming.h"
#include "prony/region.h"
#include "region/child_cpu.h"
#include "region/lifetime.h"
#include "region/report_json.h"
#include "region/sink.h"
#include "region/spans.h"

#include <stdlib.h>
#include <unistd.h>

/* A region is marked as shared if other regions took more than this fraction of its time. */
#define SHARED_FRACTION 0.02

/* A region's energy is unknown if more than this fraction of its time had no reading. */
#define UNMETERED_FRACTION 0.05

struct results_writer {
    struct region_context context;
    struct region_report *report;
    int channel_columns[CHANNELS], event_columns[MAX_REGION_EVENTS]; /* -1 for those unknown */
};

static int add_column(struct region_report *report, const char *name,
                      const struct meter_record *origin)
{
    struct region_meter meter = {.quality = origin->quality, origin->low, origin->high};
    text_copy(meter.name, sizeof meter.name, name);
    text_copy(meter.source, sizeof meter.source, origin->source);
    return region_report_column(report, &meter);
}

static int add_channel_column(struct results_writer *writer, enum channel channel)
{
    const struct monitor *monitor = writer->context.monitor;
    if (!monitor || !monitor->meters[channel])
        return -1;
    struct meter_record origin = monitor_record(monitor, channel);
    const char *name = meter_quantity(origin.name);
    if (channel == ENERGY)
        name = origin.quality == PRONY_ESTIMATED ? "wall_energy_estimate_j" : "energy_j";
    return add_column(writer->report, name, &origin);
}

static void add_columns(struct results_writer *writer)
{
    const struct event_list *events = writer->context.events;
    for (enum channel channel = 0; channel < CHANNELS; channel++)
        writer->channel_columns[channel] = add_channel_column(writer, channel);
    for (size_t i = 0; i < MAX_REGION_EVENTS; i++)
        writer->event_columns[i] = i < events->count && writer->context.counted[i]
                                       ? add_column(writer->report, events->events[i].name,
                                                    &(struct meter_record){.source = "perf"})
                                       : -1;
}

static bool lacks_energy(const struct monitor *monitor, const struct region_stats *region)
{
    bool is_stale = monitor_energy_is_stale(monitor);
    if (region == &accounting.whole_run)
        return is_stale;
    int64_t missing_ns =
        region->unmetered_ns +
        (is_stale ? region->usage.wall_ns - region->attributed[ENERGY].wall_ns : 0);
    return (double)missing_ns > UNMETERED_FRACTION * (double)region->usage.wall_ns;
}

static double channel_value(const struct monitor *monitor, const struct region_stats *region,
                            enum channel channel)
{
    struct channel_total total = region->totals[channel];
    if (total.time_ns == 0 || (channel == ENERGY && lacks_energy(monitor, region)))
        return NAN;
    bool is_mean = channel == CLOCK || channel == CONTENTION;
    return is_mean ? total.amount / (double)total.time_ns : total.amount;
}

static void set_usage(const struct results_writer *writer, const struct region_stats *region,
                      double *values)
{
    values[COLUMN_THREAD_TIME] = values[COLUMN_WALL_TIME] = seconds_of(region->usage.wall_ns);
    values[COLUMN_CPU_TIME] = seconds_of(region->usage.cpu_ns);
    for (enum channel channel = 0; channel < CHANNELS; channel++)
        if (writer->channel_columns[channel] >= 0)
            values[writer->channel_columns[channel]] =
                channel_value(writer->context.monitor, region, channel);
}

static bool add_threads(const struct results_writer *writer, const struct region_stats *region,
                        struct region_row *row)
{
    int64_t time_ns = 0;
    uint64_t counts[MAX_REGION_EVENTS] = {0};
    for (const struct thread_region *node = region->per_thread; node; node = node->next_in_region) {
        struct thread_figures thread = {node->thread->label, (double)node->calls,
                                        seconds_of(node->wall.taken_ns),
                                        seconds_of(node->cpu.taken_ns)};
        if ((thread.calls > 0 || thread.time_s > 0) && !region_row_add_thread(row, &thread))
            return false;
        row->figures.calls += thread.calls;
        time_ns += node->wall.taken_ns;
        for (size_t i = 0; i < MAX_REGION_EVENTS; i++)
            counts[i] += node->counts[i];
    }
    row->figures.values[COLUMN_THREAD_TIME] = seconds_of(time_ns);
    for (size_t i = 0; i < MAX_REGION_EVENTS; i++)
        if (writer->event_columns[i] >= 0)
            row->figures.values[writer->event_columns[i]] = (double)counts[i];
    return true;
}

static uint32_t flags_of(const struct monitor *monitor, const struct region_stats *region,
                         const struct region_figures *figures)
{
    const struct region_usage *usage = &region->usage;
    bool is_brief = monitor && figures->values[COLUMN_THREAD_TIME] / figures->calls <
                                   seconds_of(energy_tracker_resolution_ns(&monitor->energy));
    bool is_shared = (double)usage->share_ns < (1 - SHARED_FRACTION) * (double)usage->wall_ns &&
                     usage->wall_ns - usage->share_ns > MICROSECOND;
    return (is_brief ? ROW_BRIEF : 0) | (is_shared ? ROW_SHARED : 0) |
           (region_is_inherited(region) ? ROW_INHERITED : 0);
}

/* After a fork, most regions were entered only by the parent process. */
static bool was_entered(const struct region_stats *region)
{
    const struct thread_region *node = region->per_thread;
    while (node && node->calls == 0 && node->wall.taken_ns == 0)
        node = node->next_in_region;
    return node != NULL;
}

static bool add_row(const struct results_writer *writer, const struct region_stats *region,
                    int32_t parent)
{
    struct region_row *row = region_report_add_row(writer->report, parent, region->name);
    if (!row)
        return false;
    set_usage(writer, region, row->figures.values);
    if (!add_threads(writer, region, row))
        return false;
    row->figures.first_ns = region->first_ns;
    row->figures.last_ns = region->last_ns;
    row->figures.flags = flags_of(writer->context.monitor, region, &row->figures);
    return true;
}

static bool add_rows(const struct results_writer *writer)
{
    int32_t *rows = calloc(accounting.region_count + 1, sizeof *rows); /* of each region */
    bool ok = rows != NULL;
    for (size_t i = 0; ok && i < accounting.region_count; i++) {
        const struct region_stats *region = accounting.regions[i];
        int32_t parent = region->depth > 1 ? rows[region->parent->index] : NO_PARENT;
        rows[i] = was_entered(region) ? (int32_t)writer->report->row_count : parent;
        ok = rows[i] == parent || add_row(writer, region, parent);
    }
    free(rows);
    return ok;
}

/* Needs regions_lock(). Returns false if memory runs out. */
static bool fill_report(struct results_writer *writer)
{
    struct region_report *report = writer->report;
    const char *uncounted = writer->context.monitor ? child_cpu_problem() : NULL;
    region_report_init(report);
    report->mistakes = (int64_t)accounting.misuse_count;
    text_copy(report->first_mistake, sizeof report->first_mistake, accounting.first_misuse);
    text_copy(report->uncounted_children, sizeof report->uncounted_children,
              uncounted ? uncounted : "");
    add_columns(writer);
    return add_rows(writer);
}

json_t *results_snapshot(void)
{
    struct region_report report;
    struct region_row total = {0};
    for (size_t i = 0; i < MAX_REGION_METERS; i++)
        total.figures.values[i] = NAN;

    struct results_writer writer = {regions_lock(), &report};
    const struct monitor *monitor = writer.context.monitor;
    const char *energy_meter = monitor ? energy_meters[monitor->energy_choice.kind].energy : NULL;
    bool ok = fill_report(&writer);
    set_usage(&writer, &accounting.whole_run, total.figures.values);
    regions_unlock();

    json_t *results = ok ? region_report_to_json(&report) : NULL;
    if (json_object_set_new(results, "total",
                            json_pack("{s:s*, s:o}", "energy_meter", energy_meter, "meters",
                                      region_meters_to_json(&report, &total))) < 0) {
        json_decref(results);
        results = NULL;
    }
    region_report_free(&report);
    return results;
}

void prony_regions_send(void)
{
    static _Atomic pid_t sender;
    if ((!sink_is_offered() && !secure_getenv(SPAN_SINK_VARIABLE)) ||
        atomic_exchange(&sender, getpid()) == getpid())
        return;

    struct region_report report;
    struct results_writer writer = {regions_lock(), &report};
    bool is_wanted = fill_report(&writer) && (writer.context.monitor || report.mistakes > 0);
    spans_send_all();
    regions_unlock();
    if (is_wanted)
        sink_send_report(&report);
    region_report_free(&report);
}
