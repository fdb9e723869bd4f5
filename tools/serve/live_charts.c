#include "serve/live_charts.h"

#include "base/clock.h"
#include "base/sysroot.h"
#include "base/text.h"
#include "chart/chart_page.h"
#include "machine/base_clock.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <unistd.h>

#define RETENTION_S       600.0
#define RETENTION_SLACK_S 10.0 /* so that old points are dropped in batches */

enum { MAX_POINTS = 200000 }; /* the page fetches them all every second */

static void open_timeline(struct live_charts *charts, const struct machine *machine)
{
    charts->timeline = timeline_new(MAX_POINTS);
    charts->timeline->is_live = true;
    charts->origin_ns = monotonic_ns();
    struct recording_metadata *metadata = &charts->timeline->metadata;
    const char *name = machine_name(machine);
    metadata->format = "live";
    metadata->origin_s = seconds_of(clock_ns(CLOCK_REALTIME));
    if (sysroot_is_live())
        gethostname(metadata->host, sizeof metadata->host - 1);
    text_copy(metadata->model_name, sizeof metadata->model_name, name ? name : "");
    metadata->cpu_count = machine->cpu_count;
    metadata->base_mhz = base_clock_mhz(machine, &machine->cpus[0]);
}

/* Queues a gauge's level or a counter's total. NAN ends the line. */
static void put_sample(struct live_charts *charts, int column, int64_t time_ns, double value)
{
    *PUSH(charts->samples, charts->sample_count) =
        (struct recording_sample){(size_t)column, seconds_of(time_ns - charts->origin_ns), value};
    if (isnan(value)) { /* the next total may be a new counter's */
        struct time_series *series = &charts->timeline->tracks[column].series;
        series_flush(series);
        series->previous.value = NAN;
    }
}

static void add_queued_samples(struct live_charts *charts)
{
    struct timeline *timeline = charts->timeline;
    if (charts->sample_count > 0)
        timeline_put(timeline, charts->samples, charts->sample_count, 0);
    free(charts->samples);
    charts->samples = NULL;
    charts->sample_count = 0;
    if (timeline->to_s - timeline->from_s > RETENTION_S + RETENTION_SLACK_S)
        timeline_forget_before(timeline, timeline->to_s - RETENTION_S);
}

static json_t *current_document(struct live_charts *charts)
{
    json_t *document = chart_document(&charts->timeline, 1, true);
    json_object_set_new(document, "poll", json_string(LIVE_DATA_URL));
    json_object_set_new(document, "status", json_string(LIVE_STATUS_URL));
    json_object_set_new(document, "version", json_integer((json_int_t)charts->value_version));
    return document;
}

struct chart_line {
    int64_t time_ns;        /* of its last point */
    uint64_t generation;    /* of that point's writer; 0 once the line has ended */
    uint64_t value_version; /* when it last had a value */
};

static void end_line(struct live_charts *charts, int column)
{
    struct chart_line *line = &charts->lines[column];
    if (line->generation)
        put_sample(charts, column, ++line->time_ns, NAN);
    line->generation = 0;
}

static void extend_line(struct live_charts *charts, int column, const struct latest_value *meter)
{
    struct chart_line *line = &charts->lines[column];
    const struct window *window = meter->window;
    line->value_version = charts->value_version;
    if (line->generation != window->generation)
        end_line(charts, column);

    /* A meter that is not periodic still has its last value now. */
    bool is_periodic = window->meter->period_ns > 0;
    int64_t time_ns = is_periodic ? window->start_ns : monotonic_ns();
    if (time_ns - line->time_ns <= (is_periodic ? 0 : SECOND))
        return;
    put_sample(charts, column, time_ns, meter->value);
    line->time_ns = time_ns;
    line->generation = window->generation;
}

void charts_update(struct live_charts *charts, const struct latest_values *latest)
{
    if (!charts->timeline)
        open_timeline(charts, latest->machine);
    if (charts->value_version == latest->value_version)
        return;

    charts->value_version = latest->value_version;
    for (size_t i = 0; i < latest->count; i++) {
        int column = timeline_track(charts->timeline, &latest->meters[i].record, true);
        if (column == (int)charts->line_count)
            PUSH(charts->lines, charts->line_count);
        if (column >= 0 && !isnan(latest->meters[i].value))
            extend_line(charts, column, &latest->meters[i]);
    }
    for (size_t i = 0; i < charts->line_count; i++)
        if (charts->lines[i].value_version != charts->value_version)
            end_line(charts, (int)i);
    add_queued_samples(charts);
}

/* The age is that of the newest frame, which shows that sampling goes on between two versions. An
 * application may pause as it likes, so its meters do not count. */
void charts_write_status(FILE *stream, const struct latest_values *latest)
{
    int64_t newest_ns = 0, period_ns = 0;
    bool has_machine = false;
    for (size_t i = 0; i < latest->window_count; i++) {
        const struct prony_meter *meter = latest->windows[i]->meter;
        if (meter->record.scope == SCOPE_APP)
            continue;
        int64_t time_ns = ring_time_of(&meter->ring, ring_newest(&meter->ring));
        newest_ns = time_ns > newest_ns ? time_ns : newest_ns;
        period_ns = has_machine && period_ns < meter->period_ns ? period_ns : meter->period_ns;
        has_machine = true;
    }
    double age_s = has_machine && newest_ns ? seconds_of(monotonic_ns() - newest_ns) : 0;
    bool is_silent = latest->origin == ORIGIN_SILENT_DAEMON;
    html_data_write(stream, must(json_pack("{sI sb sf sf}", "version",
                                           (json_int_t)latest->value_version, "stopped", is_silent,
                                           "age_s", age_s, "period_s", seconds_of(period_ns))));
}

void charts_write_data(FILE *stream, struct live_charts *charts)
{
    html_data_write(stream, current_document(charts));
}

void charts_write_page(FILE *stream, struct live_charts *charts)
{
    if (chart_page_check() == 0)
        chart_page_write(stream, current_document(charts));
    else
        fprintf(stream, "<p>No charts: %s. See <a href=metrics>metrics</a>.\n", error_text());
}

void charts_free(struct live_charts *charts)
{
    if (charts->timeline)
        timeline_free(charts->timeline);
    free(charts->lines);
}
