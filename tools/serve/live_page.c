#include "serve/live_page.h"

#include "base/clock.h"
#include "base/sysroot.h"
#include "base/text.h"
#include "chart/chart_json.h"
#include "chart/chart_page.h"
#include "machine/base_clock.h"
#include "util/alloc.h"

#include <unistd.h>

#define RETENTION_S       600.0
#define RETENTION_SLACK_S 10.0 /* so that old points are dropped in batches */

struct live_page {
    struct timeline *timeline;
    int64_t origin_ns;
};

struct live_page *live_open(const struct machine *machine)
{
    struct live_page *live = must(malloc(sizeof *live));
    *live = (struct live_page){timeline_new(), monotonic_ns()};

    struct recording_metadata *metadata = &live->timeline->provenance;
    metadata->format = "live";
    metadata->origin_s = seconds_of(clock_ns(CLOCK_REALTIME));
    if (sysroot_is_live())
        gethostname(metadata->host, sizeof metadata->host - 1);
    if (machine) {
        const char *name = machine_name(machine);
        text_copy(metadata->model_name, sizeof metadata->model_name, name ? name : "");
        metadata->cpu_count = machine->cpu_count;
        metadata->base_mhz = base_clock_mhz(machine, &machine->cpus[0]);
    }
    return live;
}

void live_close(struct live_page *live)
{
    timeline_free(live->timeline);
    free(live);
}

int live_column(struct live_page *live, const struct meter_record *record)
{
    return timeline_track(live->timeline, record);
}

void live_put(struct live_page *live, int column, int64_t time_ns, double value)
{
    struct timeline *timeline = live->timeline;
    timeline_put(timeline, (size_t)column, seconds_of(time_ns - live->origin_ns), value);
    if (isnan(value))
        timeline->tracks[column].series.previous = NAN; /* the next total may be a new counter's */
    if (timeline->to_s - timeline->from_s > RETENTION_S + RETENTION_SLACK_S)
        timeline_forget_before(timeline, timeline->to_s - RETENTION_S);
}

static json_t *current_document(struct live_page *live)
{
    json_t *document = chart_document(&live->timeline, 1, true);
    json_object_set_new(document, "poll", json_string(LIVE_DATA_URL));
    return document;
}

int live_write_page(struct live_page *live, FILE *stream)
{
    int result = chart_page_check();
    if (result == 0)
        chart_page_write(stream, current_document(live));
    return result;
}

void live_write_data(struct live_page *live, FILE *stream)
{
    html_data_write(stream, current_document(live));
}
