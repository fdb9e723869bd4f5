#include "view/load_recordings.h"

#include "base/clock.h"
#include "base/number.h"
#include "base/text.h"
#include "chart/summary.h"
#include "recording/reader.h"
#include "util/alloc.h"

#include <unistd.h>

/* Of all recordings together. They take 60 MB, and about fill the page. */
enum { MAX_POINTS = 1500000 };

/* run.2.csv.zst is file number 2 of the base path run.csv.zst. */
struct rotated_file {
    const char *path;
    char *base_path;
    size_t stem_length;
    unsigned long number;
    size_t rank; /* order in which its base path was first named */
};

static struct rotated_file parse_file_name(const char *path)
{
    const char *name = basename(path), *end = strchr(name, '\0');
    if (is_compressed_name(name))
        end = strrchr(name, '.');
    const char *dot = memrchr(name, '.', (size_t)(end - name));
    if (dot && dot + 1 + strspn(dot + 1, "0123456789") < end)
        end = dot;

    const char *stem_end = memrchr(name, '.', (size_t)(end - name));
    if (!stem_end || stem_end + 1 + strspn(stem_end + 1, "0123456789") != end)
        stem_end = end;
    return (struct rotated_file){
        .path = path,
        .base_path = text_new("%.*s%s", (int)(stem_end - path), path, end),
        .stem_length = (size_t)(stem_end - path),
        .number = stem_end < end ? strtoul(stem_end + 1, NULL, 10) : 0,
    };
}

static int compare_files(const void *left, const void *right)
{
    const struct rotated_file *a = left, *b = right;
    if (a->rank != b->rank)
        return a->rank < b->rank ? -1 : 1;
    return (a->number > b->number) - (a->number < b->number);
}

/* File names are not enough: trial.1.csv and trial.2.csv may be two separate runs. */
static bool continues(const struct timeline *timeline, const struct recording_reader *reader)
{
    const struct recording_metadata *ours = &timeline->metadata, *theirs = &reader->metadata;
    bool same_origin =
        isnan(ours->origin_s) ? isnan(theirs->origin_s) : ours->origin_s == theirs->origin_s;
    return strcmp(ours->format, "prony") == 0 && strcmp(theirs->format, "prony") == 0 &&
           same_origin && reader->time_s >= timeline->to_s;
}

int time_bound_parse(const char *text, struct time_bound *bound)
{
    int64_t ns;
    *bound = (struct time_bound){text ? ON_AXIS : UNBOUNDED};
    if (!text || parse_double(text, &bound->seconds))
        return 0;
    if (parse_duration(text, &ns) == 0) {
        bound->seconds = seconds_of(ns);
        return 0;
    }
    bound->kind = ON_CLOCK;
    if (timestamp_parse(text, &bound->stamp) && bound->stamp.form != STAMP_AMBIGUOUS_DATE)
        return 0;
    return fail(-EINVAL,
                "'%s' is not a duration or a time, such as 12.5, 2min, 14:30:05 or "
                "2026-01-31T14:30:05",
                text);
}

/* On the recording's axis; NAN if that takes a date which the recording lacks. A time of day is the
 * first one from an hour before the start. */
static double bound_s(const struct time_bound *bound, double origin_s, double unbounded_s)
{
    if (bound->kind != ON_CLOCK)
        return bound->kind == ON_AXIS ? bound->seconds : unbounded_s;
    if (bound->stamp.form != STAMP_UNDATED || !(fabs(origin_s) < 1e11))
        return timestamp_utc_s(&bound->stamp) - origin_s;
    struct timestamp stamp = {STAMP_LOCAL, {(time_t)(origin_s / DAY_S) - 1}, bound->stamp.seconds};
    while (timestamp_utc_s(&stamp) < origin_s - HOUR_S)
        stamp.days[0]++;
    return timestamp_utc_s(&stamp) - origin_s;
}

struct span_filter {
    struct recording_reader *reader;
    struct timeline *timeline;
    double from_s, to_s;
};

static void take_span(void *context, const struct recorded_span *span)
{
    const struct span_filter *filter = context;
    if (span->to_s >= filter->from_s && span->from_s <= filter->to_s &&
        !region_bands_add(&filter->timeline->regions, span))
        reader_warn(filter->reader, "only the first %zu regions are shown",
                    filter->timeline->regions.region_count);
}

static int read_rows(struct timeline *timeline, struct recording_reader *reader,
                     const struct load_options *options)
{
    double from_s = bound_s(&options->from, reader->metadata.origin_s, -INFINITY);
    double to_s = bound_s(&options->to, reader->metadata.origin_s, INFINITY);
    if (isnan(from_s) || isnan(to_s))
        return fail(-EINVAL, "%s has no date; give --from and --to in seconds", reader->lines.name);

    /* In a table each line is a row, but other programs print many lines for one time. */
    bool is_table = has_word("csv prony", reader->metadata.format);
    int tracks[READER_MAX_METERS], result;
    size_t known = 0;
    do {
        for (; known < reader->meter_count; known++)
            if ((tracks[known] = timeline_track(timeline, &reader->meters[known],
                                                reader->has_interval_means)) < 0)
                return tracks[known];
        if (reader->time_s < from_s || reader->time_s > to_s)
            continue;
        timeline->rows += is_table || reader->time_s > timeline->to_s;
        timeline->metadata.cpu_count = reader->metadata.cpu_count;
        for (size_t i = 0; i < reader->sample_count; i++)
            reader->samples[i].meter = (size_t)tracks[reader->samples[i].meter];
        timeline_put(timeline, reader->samples, reader->sample_count, reader->interval_s);
        timeline->from_s = fmin(timeline->from_s, reader->time_s);
        timeline->to_s = fmax(timeline->to_s, reader->time_s);
    } while ((result = reader_next(reader)) > 0);

    /* Later rows may have added to a meter's description, such as its unit. */
    for (size_t i = 0; i < known; i++)
        timeline->tracks[tracks[i]].series.record = reader->meters[i];
    return result;
}

/* Pages get shared, so they name files without their directories. */
static int append_file(struct timeline *timeline, struct recording_reader *reader,
                       const struct load_options *options)
{
    const char *name = basename(reader->lines.name);
    timeline->metadata = reader->metadata;
    json_array_append_new(timeline->files, json_text(name));
    double origin_s = reader->metadata.origin_s;
    struct span_filter filter = {reader, timeline, bound_s(&options->from, origin_s, -INFINITY),
                                 bound_s(&options->to, origin_s, INFINITY)};
    reader->take_span = take_span;
    reader->span_context = &filter;
    int result = read_rows(timeline, reader, options);
    reader->take_span = NULL;
    reader->span_context = NULL;
    for (size_t i = 0; i < json_array_size(reader->warnings); i++)
        json_append_printf(timeline->warnings, "%s: %s", name,
                           json_string_value(json_array_get(reader->warnings, i)));
    return result;
}

static struct timeline *add_recording(struct recordings *recordings)
{
    size_t share = MAX_POINTS / (recordings->count + 1);
    for (size_t i = 0; i < recordings->count; i++)
        timeline_limit(recordings->items[i], share);
    return recordings->items[recordings->count++] = timeline_new(share);
}

static int load_file(struct recordings *recordings, const struct rotated_file *file,
                     bool has_previous, const struct load_options *options)
{
    struct timeline *previous = has_previous ? recordings->items[recordings->count - 1] : NULL;
    struct recording_reader reader;
    int result = reader_open(&reader, file->path, &options->reading);
    if (result == -ENODATA && previous) {
        /* The logger was killed just after it began this file. */
        json_append_printf(previous->warnings, "%s: it has no whole row", basename(file->path));
        result = 0;
    } else if (result == 0 && previous && continues(previous, &reader)) {
        result = append_file(previous, &reader, options);
    } else if (result == 0 && recordings->count == MAX_RECORDINGS) {
        result = fail(-E2BIG, "more recordings than the limit of %d", MAX_RECORDINGS);
    } else if (result == 0) {
        result = append_file(add_recording(recordings), &reader, options);
    }
    reader_close(&reader);
    return result;
}

/* Like the logger, skips a number that another recording uses. */
static int load_rotated_files(struct timeline *timeline, const struct rotated_file *first,
                              const struct load_options *options)
{
    int result = 0;
    bool more = strcmp(timeline->metadata.format, "prony") == 0;
    for (unsigned number = 1; more && result == 0; number++) {
        char *path = text_new("%.*s.%u%s", (int)first->stem_length, first->base_path, number,
                              first->base_path + first->stem_length);
        if ((more = access(path, F_OK) == 0)) {
            struct recording_reader reader;
            if (reader_open(&reader, path, &options->reading) < 0)
                json_append_printf(timeline->warnings,
                                   "%s: it has no row that can be read, and was left out",
                                   basename(path));
            else if (continues(timeline, &reader))
                result = append_file(timeline, &reader, options);
            reader_close(&reader);
        }
        free(path);
    }
    return result;
}

static int finish(struct timeline *timeline)
{
    const char *name = json_string_value(json_array_get(timeline->files, 0));
    if (timeline->rows == 0)
        return fail(-ENODATA, "%s has no row between --from and --to", name);
    disturbances_evaluate(&timeline->disturbances, timeline->metadata.cpu_count);
    timeline_flush(timeline);
    summary_warn_of_gaps(timeline);

    const struct time_series *unused = NULL;
    size_t unused_count = 0;
    for (const struct track *track = timeline->tracks;
         track < timeline->tracks + timeline->track_count; track++)
        if (!track->series.count && !isnan(track->series.newest.time_s) && unused_count++ == 0)
            unused = &track->series;
    if (unused && strcmp(timeline->metadata.format, "csv") == 0)
        json_append_printf(timeline->warnings,
                           "%s: left out the counter '%s'%s, as a rate needs two rows", name,
                           unused->record.name, unused_count > 1 ? " and others" : "");
    if (timeline->points > 0)
        return 0;
    return fail(-ENODATA, "%s has times, but nothing to plot: no number, or one row of counters",
                name);
}

int recordings_load(struct recordings *recordings, char *const *paths,
                    const struct load_options *options)
{
    struct rotated_file *files = NULL;
    size_t count = 0;
    json_t *base_paths = NULL;
    for (; *paths; paths++) {
        struct rotated_file *file = PUSH(files, count);
        *file = parse_file_name(*paths);
        file->rank = ordinal_of(&base_paths, file->base_path);
    }
    json_decref(base_paths);
    if (count > 1)
        qsort(files, count, sizeof *files, compare_files);

    int result = 0;
    for (size_t i = 0; i < count && result == 0; i++) {
        bool has_previous = i > 0 && files[i - 1].rank == files[i].rank;
        bool is_alone = !has_previous && (i + 1 == count || files[i + 1].rank != files[i].rank);
        result = load_file(recordings, &files[i], has_previous, options);
        if (result == 0 && is_alone && files[i].number == 0)
            result =
                load_rotated_files(recordings->items[recordings->count - 1], &files[i], options);
    }
    for (size_t i = 0; i < recordings->count && result == 0; i++)
        result = finish(recordings->items[i]);

    for (size_t i = 0; i < count; i++)
        free(files[i].base_path);
    free(files);
    return result;
}

void recordings_free(struct recordings *recordings)
{
    while (recordings->count > 0)
        timeline_free(recordings->items[--recordings->count]);
}
