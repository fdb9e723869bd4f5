#include "view/load_recordings.h"

#include "base/text.h"
#include "recording/reader.h"
#include "util/alloc.h"

#include <unistd.h>

/* run.2.csv.zst is file number 2 of the base path run.csv.zst. */
struct rotated_file {
    const char *path;
    char *base_path;
    size_t stem_length;
    unsigned long number;
    size_t rank; /* order in which its base path was first named */
};

bool is_compressed_name(const char *path)
{
    return matches_globs((const char *[]){"*.zst", "*.gz", "*.xz", "*.bz2", NULL}, path);
}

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

static int read_rows(struct timeline *timeline, struct recording_reader *reader)
{
    int tracks[READER_MAX_METERS], result;
    size_t known = 0;
    do {
        for (; known < reader->meter_count; known++)
            if ((tracks[known] = timeline_track(timeline, &reader->meters[known])) < 0)
                return tracks[known];
        timeline->rows += reader->time_s > timeline->to_s;
        timeline->metadata.cpu_count = reader->metadata.cpu_count;
        for (size_t i = 0; i < reader->sample_count; i++) {
            const struct recording_sample *sample = &reader->samples[i];
            timeline_put(timeline, (size_t)tracks[sample->meter], sample->time_s, sample->value);
        }
        timeline->from_s = fmin(timeline->from_s, reader->time_s);
        timeline->to_s = fmax(timeline->to_s, reader->time_s);
    } while ((result = reader_next(reader)) > 0);

    /* Later rows may have added to a meter's description, such as its unit. */
    for (size_t i = 0; i < known; i++)
        timeline->tracks[tracks[i]].series.record = reader->meters[i];
    return result;
}

/* Pages get shared, so they name files without their directories. */
static int append_file(struct timeline *timeline, struct recording_reader *reader)
{
    const char *name = basename(reader->lines.name);
    timeline->metadata = reader->metadata;
    json_array_append_new(timeline->files, json_text(name));
    int result = read_rows(timeline, reader);
    for (size_t i = 0; i < json_array_size(reader->warnings); i++)
        json_append_printf(timeline->warnings, "%s: %s", name,
                           json_string_value(json_array_get(reader->warnings, i)));
    return result;
}

static int load_file(struct recordings *recordings, const struct rotated_file *file,
                     bool has_previous, const struct reader_options *options)
{
    struct timeline *previous = has_previous ? recordings->items[recordings->count - 1] : NULL;
    struct recording_reader reader;
    int result = reader_open(&reader, file->path, options);
    if (result == -ENODATA && previous) {
        /* The logger was killed just after it began this file. */
        json_append_printf(previous->warnings, "%s: it has no whole row", basename(file->path));
        result = 0;
    } else if (result == 0 && previous && continues(previous, &reader)) {
        result = append_file(previous, &reader);
    } else if (result == 0 && recordings->count == MAX_RECORDINGS) {
        result = fail(-E2BIG, "more recordings than the limit of %d", MAX_RECORDINGS);
    } else if (result == 0) {
        result = append_file(recordings->items[recordings->count++] = timeline_new(), &reader);
    }
    reader_close(&reader);
    return result;
}

/* Like the logger, skips a number that another recording uses. */
static int load_rotated_files(struct timeline *timeline, const struct rotated_file *first,
                              const struct reader_options *options)
{
    int result = 0;
    bool more = strcmp(timeline->metadata.format, "prony") == 0;
    for (unsigned number = 1; more && result == 0; number++) {
        char *path = text_new("%.*s.%u%s", (int)first->stem_length, first->base_path, number,
                              first->base_path + first->stem_length);
        if ((more = access(path, F_OK) == 0)) {
            struct recording_reader reader;
            if (reader_open(&reader, path, options) < 0)
                json_append_printf(timeline->warnings,
                                   "%s: it has no row that can be read, and was left out",
                                   basename(path));
            else if (continues(timeline, &reader))
                result = append_file(timeline, &reader);
            reader_close(&reader);
        }
        free(path);
    }
    return result;
}

static int finish(struct timeline *timeline)
{
    disturbances_evaluate(&timeline->disturbances, timeline->metadata.cpu_count);
    for (size_t i = 0; i < timeline->track_count; i++)
        if (timeline->tracks[i].series.count > 0)
            return 0;
    return fail(-ENODATA, "%s has times, but nothing to plot: no number, or one row of counters",
                json_string_value(json_array_get(timeline->files, 0)));
}

int recordings_load(struct recordings *recordings, char *const *paths,
                    const struct reader_options *options)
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
