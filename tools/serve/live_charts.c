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

static void open_timeline(struct live_charts *charts, const struct machine *machine)
{
    charts->timeline = timeline_new();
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

/* Adds a gauge's level or a counter's total. NAN ends the line. */
static void put_sample(struct live_charts *charts, int column, int64_t time_ns, double value)
{
    struct timeline *timeline = charts->timeline;
    timeline_put(timeline, (size_t)column, seconds_of(time_ns - charts->origin_ns), value);
    if (isnan(value))
        timeline->tracks[column].series.previous = NAN; /* the next total may be a new counter's */
    if (timeline->to_s - timeline->from_s > RETENTION_S + RETENTION_SLACK_S)
        timeline_forget_before(timeline, timeline->to_s - RETENTION_S);
}

static json_t *current_document(struct live_charts *charts)
{
    json_t *document = chart_document(&charts->timeline, 1, true);
    json_object_set_new(document, "poll", json_string(LIVE_DATA_URL));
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
        int column = timeline_track(charts->timeline, &latest->meters[i].record);
        if (column == (int)charts->line_count)
            PUSH(charts->lines, charts->line_count);
        if (column >= 0 && !isnan(latest->meters[i].value))
            extend_line(charts, column, &latest->meters[i]);
    }
    for (size_t i = 0; i < charts->line_count; i++)
        if (charts->lines[i].value_version != charts->value_version)
            end_line(charts, (int)i);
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
