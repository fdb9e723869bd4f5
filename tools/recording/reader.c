#include "recording/reader.h"

#include "base/text.h"
#include "board/naming.h"
#include "output/format.h"
#include "util/alloc.h"

enum { MAX_PREAMBLE_LINES = 2 * READER_MAX_METERS };

static const struct importer *const importers[IMPORTER_COUNT] = {&turbostat_importer,
                                                                 &perf_importer, &csv_importer};

void copy_as_utf8(char *buffer, size_t size, const char *text)
{
    size_t length = strnlen(text, size - 1);
    while (length > 0 && (text[length] & 0xc0) == 0x80)
        length--;
    text_copy(buffer, length + 1, text);
}

size_t ordinal_of(json_t **seen, const char *key)
{
    if (!*seen)
        *seen = must(json_object());
    json_t *known = json_object_get(*seen, key);
    if (known)
        return (size_t)json_integer_value(known);
    size_t next = json_object_size(*seen);
    if (json_object_set_new_nocheck(*seen, key, json_integer((json_int_t)next)) < 0)
        out_of_memory();
    return next;
}

int reader_locate_error(const struct recording_reader *reader)
{
    return fail(-EINVAL, "%s: line %zu: %s", reader->lines.name, reader->lines.number,
                error_text());
}

int reader_meter(struct recording_reader *reader, const char *name, const char *source)
{
    char valid[METER_NAME_SIZE];
    copy_as_utf8(valid, sizeof valid, name);
    size_t index = ordinal_of(&reader->indices, valid);
    if (index >= READER_MAX_METERS)
        return fail_at_line(reader, "more meters than the limit of %d", READER_MAX_METERS);
    if (index == reader->meter_count) {
        struct meter_record *meter = PUSH(reader->meters, reader->meter_count);
        text_copy(meter->name, sizeof meter->name, valid);
        text_copy(meter->unit, sizeof meter->unit, unit_of_name(valid));
        text_copy(meter->source, sizeof meter->source, source);
    }
    return (int)index;
}

void reader_emit(struct recording_reader *reader, size_t meter, double time_s, double value)
{
    if (reader->sample_count == reader->sample_capacity)
        PUSH(reader->samples, reader->sample_capacity);
    reader->samples[reader->sample_count++] = (struct recording_sample){meter, time_s, value};
}

void reader_skip(const struct recording_reader *reader, struct skipped_input *skipped,
                 const char *text)
{
    if (skipped->count++ > 0)
        return;
    skipped->line = reader->lines.number;
    copy_as_utf8(skipped->text, sizeof skipped->text, text);
}

static void report_skipped(struct recording_reader *reader, struct skipped_input *skipped,
                           const char *one, const char *many)
{
    if (skipped->count)
        json_append_printf(reader->warnings, "left out %zu %s line %zu: '%s'", skipped->count,
                           skipped->count == 1 ? one : many, skipped->line, skipped->text);
    skipped->count = 0;
}

static int read_line(struct recording_reader *reader, char *line)
{
    if (reader->lines.unterminated) {
        /* Other programs' CSV often lacks its last line end. */
        bool is_kept = !reader->lines.is_partial ||
                       (strcmp(reader->metadata.format, "csv") == 0 && !reader->lines.truncated);
        json_append_printf(reader->warnings,
                           is_kept ? "the last line has no end; it was read, but may be cut short"
                                   : "the last line has no end and looks cut short, so it was "
                                     "left out; if it is whole, add a line end");
        if (!is_kept)
            return 0;
    }

    double before_s = reader->time_s;
    reader->sample_count = 0;
    int result = importers[reader->importer]->read(reader, reader->states[reader->importer], line);
    if (result > 0 && reader->time_s < before_s)
        return fail_at_line(reader,
                            "time goes back by %s; sort the rows by time, or split the file here",
                            format_value(before_s - reader->time_s, "s").text);
    if (result > 0 && !(fabs(reader->time_s) < 1e12))
        return fail_at_line(reader, "the time is beyond the limit of 10^12 seconds");
    return result;
}

int reader_next(struct recording_reader *reader)
{
    char *line;
    int result;
    while ((result = lines_next(&reader->lines, &line)) > 0)
        if ((result = read_line(reader, line)) != 0)
            return result;

    report_skipped(reader, &reader->skipped_lines, "line that is not a row, at",
                   "lines that are not rows, the first at");
    report_skipped(reader, &reader->skipped_cells, "cell that is not a number, at",
                   "cells that are not numbers, the first at");
    if (reader->lines.truncated && !reader->lines.unterminated)
        json_append_printf(reader->warnings,
                           "the file is cut short; it was read up to its last whole row");
    return result;
}

/* Returns 1 with the line of the first row, 0 where there is none, or a negative errno. */
static int recognise(struct recording_reader *reader, char **line)
{
    int result = 0;
    while (result == 0 && reader->lines.number < MAX_PREAMBLE_LINES &&
           (result = lines_next(&reader->lines, line)) > 0) {
        result = 0;
        for (size_t i = 0; i < IMPORTER_COUNT && result == 0; i++) {
            char *copy = must(strdup(*line));
            result = importers[i]->recognise(reader, reader->states[i], copy);
            reader->importer = i;
            free(copy);
        }
    }
    return result;
}

static int explain_no_rows(const struct recording_reader *reader)
{
    const char *name = reader->lines.name, *column = reader->options.time_column;
    if (reader->lines.number == 0)
        return fail(-ENODATA, "%s is empty", name);
    if (reader->skipped_lines.count)
        return fail(-EINVAL,
                    "%s: line %zu: '%s' is not a time; write seconds, or 2026-01-31 12:00:00", name,
                    reader->skipped_lines.line, reader->skipped_lines.text);
    if (reader->metadata.format)
        return fail(-ENODATA, "%s has no whole row that holds a time", name);
    if (column)
        return fail(-EINVAL, "%s has no column named '%s'", name, column);
    return fail(-EINVAL,
                "%s is not a recording, the output of turbostat or of 'perf stat -I -x,', or CSV "
                "with a header that names a time column; --time COLUMN chooses one",
                name);
}

int reader_open(struct recording_reader *reader, const char *path,
                const struct reader_options *options)
{
    *reader = (struct recording_reader){
        .metadata.origin_s = NAN,
        .time_s = -INFINITY,
        .options = *options,
        .warnings = must(json_array()),
    };
    for (size_t i = 0; i < IMPORTER_COUNT; i++)
        reader->states[i] = must(calloc(1, importers[i]->state_size));
    char *line = NULL;
    int result = lines_open(&reader->lines, path);
    if (result == 0)
        result = recognise(reader, &line);
    if (result > 0 && (result = read_line(reader, line)) == 0)
        result = reader_next(reader);
    return result == 0 ? explain_no_rows(reader) : result < 0 ? result : 0;
}

void reader_close(struct recording_reader *reader)
{
    for (size_t i = 0; i < IMPORTER_COUNT; i++) {
        importers[i]->release(reader->states[i]);
        free(reader->states[i]);
    }
    lines_close(&reader->lines);
    free(reader->cells.items);
    free(reader->meters);
    free(reader->samples);
    json_decref(reader->indices);
    json_decref(reader->warnings);
}
