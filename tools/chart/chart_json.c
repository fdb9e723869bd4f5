#include "chart/chart_page.h"

#include "chart/packing.h"
#include "chart/summary.h"
#include "output/figures.h"
#include "util/alloc.h"

/* The page must stay under 5 MB. Its script and each meter's description take their part. */
#define DATA_BYTES      4.6e6
#define BYTES_PER_METER 330
#define MIN_POINT_BYTES 1.5e6

static json_t *reading_to_json(const struct time_series *series, bool is_live)
{
    const struct meter_record *record = &series->record;
    const struct series_totals *totals = &series->totals;
    double value = record->kind == PRONY_COUNTER ? series_integral(series) : series_mean(series);
    struct figure figure = {*record, value, NAN, NAN, NAN};
    if (record->high > 0) {
        figure.low = value * record->low;
        figure.high = value * record->high;
    }
    json_t *named = figures_to_json(&(struct figures){&figure, 1});
    json_t *reading = json_incref(json_object_iter_value(json_object_iter(named)));
    json_decref(named);

    json_object_update_new(reading,
                           json_pack("{ss so so so sI so}", "kind", kind_name(record->kind), "mean",
                                     json_quantity(series_mean(series)), "min",
                                     json_quantity(totals->min), "max", json_quantity(totals->max),
                                     "samples", (json_int_t)totals->samples, "covered_s",
                                     json_quantity(totals->covered_s)));
    if (is_live)
        json_object_set_new(reading, "current", json_quantity(series->level));
    return reading;
}

static json_t *text_or_null(const char *text)
{
    return json_text(text && *text ? text : NULL);
}

static json_t *positive_or_null(double value)
{
    return json_quantity(value > 0 ? value : NAN);
}

static json_t *metadata_to_json(const struct timeline *timeline)
{
    const struct recording_metadata *metadata = &timeline->metadata;
    json_t *object = must(json_object());
    json_object_set_new(object, "files", json_incref(timeline->files));
    json_object_set_new(object, "format", text_or_null(metadata->format));
    json_object_set_new(object, "host", text_or_null(metadata->host));
    json_object_set_new(object, "model_name", text_or_null(metadata->model_name));
    json_object_set_new(object, "cpus", positive_or_null((double)metadata->cpu_count));
    json_object_set_new(object, "base_mhz", positive_or_null(metadata->base_mhz));
    json_object_set_new(object, "command", text_or_null(metadata->command));
    json_object_set_new(object, "origin_unix_s", json_quantity(metadata->origin_s));
    json_object_set_new(object, "from_s", json_quantity(timeline->from_s));
    json_object_set_new(object, "to_s", json_quantity(timeline->to_s));
    json_object_set_new(object, "rows", json_integer((json_int_t)timeline->rows));
    json_object_set_new(object, "warnings", json_incref(timeline->warnings));
    json_object_set_new(object, "disturbed", disturbances_to_json(&timeline->disturbances));
    json_object_set_new(object, "regions", region_bands_to_json(&timeline->regions));
    return object;
}

static json_t *recording_to_json(const struct timeline *timeline)
{
    json_t *recording = metadata_to_json(timeline), *meters = must(json_object());
    for (size_t i = 0; i < timeline->track_count; i++) {
        const struct time_series *series = &timeline->tracks[i].series;
        if (series->count)
            json_object_set_new(meters, series->record.name,
                                reading_to_json(series, timeline->is_live));
    }
    json_object_set_new(recording, "summary", summary_to_json(timeline));
    json_object_set_new(recording, "meters", meters);
    return recording;
}

/* Each distinct list of times is stored once, and a meter has its index. */
struct packed_times {
    json_t *list, *indices;
    size_t page_bytes; /* of all the points so far */
};

static json_t *points_to_json(const struct time_series *series, struct packed_times *times)
{
    json_t *points = pack_values(series), *own = pack_times(series);
    char *text = must(json_dumps(own, JSON_COMPACT));
    size_t index = ordinal_of(&times->indices, text);
    if (index == json_array_size(times->list)) {
        json_array_append(times->list, own);
        times->page_bytes += strlen(text);
    }
    json_object_set_new(points, "times", json_integer((json_int_t)index));
    times->page_bytes += json_dumpb(points, NULL, 0, JSON_COMPACT);
    json_decref(own);
    free(text);
    return points;
}

/* Sets or replaces every meter's points, and returns how many bytes of the page they take. */
static size_t add_points(json_t *document, struct timeline *const *timelines, size_t count)
{
    struct packed_times times = {must(json_array())};
    json_object_set_new(document, "times", times.list);
    for (size_t i = 0; i < count; i++) {
        const json_t *recording = json_array_get(json_object_get(document, "recordings"), i);
        for (size_t j = 0; j < timelines[i]->track_count; j++) {
            const struct time_series *series = &timelines[i]->tracks[j].series;
            json_t *reading =
                json_object_get(json_object_get(recording, "meters"), series->record.name);
            if (reading && series->count)
                json_object_set_new(reading, "points", points_to_json(series, &times));
        }
    }
    json_decref(times.indices);
    return times.page_bytes;
}

/* How well the points compress is known only by trying. */
static void add_points_that_fit(json_t *document, struct timeline *const *timelines, size_t count)
{
    double room = DATA_BYTES;
    for (size_t i = 0; i < count; i++)
        room = fmax(room - BYTES_PER_METER * (double)timelines[i]->track_count -
                        BYTES_PER_BAND * (double)timelines[i]->regions.count,
                    MIN_POINT_BYTES);
    for (;;) {
        double size = (double)add_points(document, timelines, count), detail = 0;
        for (size_t i = 0; i < count; i++)
            detail = fmax(detail, timeline_detail(timelines[i]));
        if (size <= room || detail == 0)
            return;
        for (size_t i = 0; i < count; i++)
            timeline_reduce_detail(timelines[i], detail * fmin(room / size, 0.9));
    }
}

json_t *chart_document(struct timeline *const *timelines, size_t count, bool with_points)
{
    json_t *recordings = must(json_array()),
           *document = must(json_pack("{so}", "recordings", recordings));
    for (size_t i = 0; i < count; i++) {
        timeline_flush(timelines[i]);
        json_array_append_new(recordings, recording_to_json(timelines[i]));
    }
    if (with_points)
        add_points_that_fit(document, timelines, count);
    return document;
}
