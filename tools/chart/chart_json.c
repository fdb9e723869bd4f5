#include "chart/chart_page.h"

#include "output/figures.h"
#include "recording/reader.h"
#include "util/alloc.h"

#include <endian.h>
#include <float.h>

/* The page's arrays are little-endian floats in base64: exact enough, and of a known size. */
static json_t *base64_of(const void *data, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    char *text = must(malloc(size / 3 * 4 + 4)), *end = text;
    for (size_t at = 0; at < size; at += 3) {
        uint8_t bytes[3] = {0};
        size_t taken = size - at < 3 ? size - at : 3;
        memcpy(bytes, (const char *)data + at, taken);
        unsigned group = (unsigned)bytes[0] << 16 | (unsigned)bytes[1] << 8 | bytes[2];
        for (size_t i = 0; i < 4; i++)
            *end++ = i <= taken ? digits[group >> (18 - 6 * i) & 63] : '=';
    }
    json_t *string = must(json_stringn_nocheck(text, (size_t)(end - text)));
    free(text);
    return string;
}

static uint32_t float_bits(double value)
{
    float narrow = (float)fmax(-FLT_MAX, fmin(value, FLT_MAX));
    uint32_t bits;
    memcpy(&bits, &narrow, sizeof bits);
    return htole32(bits);
}

/* Most meters have the same times, so each list of them is stored once, as a key of `clocks`. */
static size_t time_axis_index(const struct time_series *series, json_t **clocks)
{
    uint64_t *times = must(calloc(series->count, sizeof *times));
    for (size_t i = 0; i < series->count; i++) {
        double middle_s = (series->points[i].first_s + series->points[i].last_s) / 2;
        memcpy(&times[i], &middle_s, sizeof middle_s);
        times[i] = htole64(times[i]);
    }
    json_t *text = base64_of(times, series->count * sizeof *times);
    size_t index = ordinal_of(clocks, json_string_value(text));
    json_decref(text);
    free(times);
    return index;
}

static json_t *points_to_json(const struct time_series *series, json_t **clocks)
{
    size_t count = series->count, size = count * sizeof(uint32_t);
    uint32_t *means = must(malloc(3 * size)), *min = means + count, *max = min + count;
    json_t *breaks = must(json_array());
    for (size_t i = 0; i < count; i++) {
        const struct series_point *point = &series->points[i];
        means[i] = float_bits(point->sum / point->weight);
        min[i] = float_bits(point->min);
        max[i] = float_bits(point->max);
        if (series_breaks_before(series, i))
            json_array_append_new(breaks, json_integer((json_int_t)i));
    }

    json_t *points =
        must(json_pack("{sI so so}", "clock", (json_int_t)time_axis_index(series, clocks), "breaks",
                       breaks, "mean", base64_of(means, size)));
    if (memcmp(min, max, size) != 0) {
        json_object_set_new(points, "min", base64_of(min, size));
        json_object_set_new(points, "max", base64_of(max, size));
    }
    free(means);
    return points;
}

/* Adds and returns a reading, whose value is a gauge's mean or a counter's increase. */
static json_t *add_reading(json_t *meters, const struct time_series *series)
{
    const struct meter_record *record = &series->record;
    struct series_point whole = series_summary(series);
    double mean = whole.sum / whole.weight;
    double value = record->kind == PRONY_COUNTER ? whole.sum + series->gap_increase : mean;
    struct figure figure = {*record, value, NAN, NAN, NAN};
    if (record->high > 0) {
        figure.low = value * record->low;
        figure.high = value * record->high;
    }
    json_object_update_new(meters, figures_to_json(&(struct figures){&figure, 1}));

    json_t *reading = json_object_get(meters, record->name);
    json_object_update_new(
        reading, json_pack("{ss so so so sI}", "kind", kind_name(record->kind), "mean",
                           json_quantity(mean), "min", json_quantity(whole.min), "max",
                           json_quantity(whole.max), "samples", (json_int_t)whole.samples));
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
    return object;
}

json_t *chart_document(struct timeline *const *timelines, size_t count, bool with_points)
{
    json_t *recordings = must(json_array()), *clocks = must(json_object());
    for (struct timeline *const *timeline = timelines; timeline < timelines + count; timeline++) {
        json_t *recording = metadata_to_json(*timeline), *meters = must(json_object());
        timeline_downsample(*timeline);
        for (size_t i = 0; i < (*timeline)->track_count; i++) {
            const struct time_series *series = &(*timeline)->tracks[i].series;
            json_t *reading = series->count ? add_reading(meters, series) : NULL;
            if (reading && with_points)
                json_object_set_new(reading, "points", points_to_json(series, &clocks));
        }
        json_object_set_new(recording, "meters", meters);
        json_array_append_new(recordings, recording);
    }

    json_t *document = must(json_pack("{so}", "recordings", recordings));
    if (with_points) {
        json_t *list = must(json_array());
        for (void *at = json_object_iter(clocks); at; at = json_object_iter_next(clocks, at))
            json_array_append_new(list, json_string_nocheck(json_object_iter_key(at)));
        json_object_set_new(document, "clocks", list);
    }
    json_decref(clocks);
    return document;
}
