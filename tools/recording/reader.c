#include "recording/reader.h"

#include "base/text.h"
#include "board/naming.h"
#include "util/alloc.h"
#include "util/hash_index.h"

#include <stdarg.h>

enum { MAX_PREAMBLE_LINES = 2 * READER_MAX_METERS, MAX_EARLY_ROWS = 5, MAX_WARNINGS = 200 };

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
        size_t count = index;
        *PUSH(reader->latest_s, count) = -INFINITY;
        struct meter_record *meter = PUSH(reader->meters, reader->meter_count);
        text_copy(meter->name, sizeof meter->name, valid);
        text_copy(meter->unit, sizeof meter->unit, unit_of_name(valid));
        text_copy(meter->source, sizeof meter->source, source);
    }
    return (int)index;
}

void keyed_name(char name[METER_NAME_SIZE], const char *quantity, const char *label)
{
    if (text_format(name, METER_NAME_SIZE, *label ? "%s {%s}" : "%s%s", quantity, label))
        return;
    /* What is cut off may be all that tells it from another. */
    char start[40], key[40];
    copy_as_utf8(start, sizeof start, quantity);
    copy_as_utf8(key, sizeof key, label);
    text_format(name, METER_NAME_SIZE, "%s {%s~%08x}", start, key,
                (unsigned)hash_text(hash_text(0, quantity), label));
}

void reader_emit(struct recording_reader *reader, size_t meter, double time_s, double value)
{
    if (reader->sample_count == reader->sample_capacity)
        PUSH(reader->samples, reader->sample_capacity);
    reader->samples[reader->sample_count++] = (struct recording_sample){meter, time_s, value};
}

void reader_warn(struct recording_reader *reader, const char *format, ...)
{
    size_t count = json_array_size(reader->warnings);
    if (count == MAX_WARNINGS)
        json_append_printf(reader->warnings, "there are more warnings than the limit of %d",
                           MAX_WARNINGS);
    if (count >= MAX_WARNINGS)
        return;
    char *text;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0)
        out_of_memory();
    va_end(arguments);
    json_append_text(reader->warnings, text);
    for (size_t i = 0; i < count; i++)
        if (json_equal(json_array_get(reader->warnings, i),
                       json_array_get(reader->warnings, count)))
            json_array_remove(reader->warnings, count);
}

void reader_skip(const struct recording_reader *reader, struct skipped_input *skipped,
                 const char *text)
{
    if (skipped->count == 0)
        copy_as_utf8(skipped->text, sizeof skipped->text, text);
    if (skipped->count < LENGTH(skipped->lines))
        skipped->lines[skipped->count] = reader->lines.number;
    skipped->count++;
}

void reader_report(struct recording_reader *reader, struct skipped_input *skipped,
                   enum skip_reason reason, const char *column)
{
    static const struct {
        const char *verb, *one, *many, *advice;
    } words[SKIP_REASONS] = {
        [SKIPPED_LINE] = {"left out", "line that is not a row", "lines that are not rows", ""},
        [SKIPPED_CELL] = {"left out", "cell that is not a number", "cells that are not numbers",
                          ""},
        [SKIPPED_WIDE_ROW] = {"left out", "row with more cells than the header",
                              "rows with more cells than the header", ""},
        [SKIPPED_EARLY_ROW] = {"left out", "row whose time goes back", "rows whose time goes back",
                               ""},
        [SKIPPED_ZEROS] = {"left out", "line that is cut short by zero bytes",
                           "lines that are cut short by zero bytes", ""},
        [SKIPPED_DUPLICATE] = {"left out", "line that repeats an event",
                               "lines that repeat an event", ""},
        [SHORT_ROW] = {"read", "row with fewer cells than the header",
                       "rows with fewer cells than the header", ""},
        [SAME_TIME] = {"averaged", "row with another of the same time",
                       "rows with others of the same time",
                       "; if they are of different things, use --key COLUMN"},
    };
    if (!skipped->count)
        return;
    char others[256] = "";
    for (size_t i = 1; i < skipped->count && i < LENGTH(skipped->lines); i++)
        text_format(strchr(others, '\0'), sizeof others - strlen(others), "%s line %zu",
                    i == 1 ? "; also" : ",", skipped->lines[i]);
    reader_warn(reader, "%s %zu %s, %sat line %zu: '%s'%s%s%s%s%s", words[reason].verb,
                skipped->count, skipped->count == 1 ? words[reason].one : words[reason].many,
                skipped->count == 1 ? "" : "the first ", skipped->lines[0], skipped->text,
                column ? ", in column " : "", column ? column : "", others,
                skipped->count > LENGTH(skipped->lines) ? " and more" : "", words[reason].advice);
    skipped->count = 0;
}

static int fail_out_of_order(const struct recording_reader *reader, size_t line)
{
    return fail(-EINVAL,
                "%s: line %zu: time goes back; sort the rows by time, split the file here, or name "
                "the column that tells its series apart with --key COLUMN",
                reader->lines.name, line);
}

/* A few rows that go back in time are left out, as after a clock's adjustment. Returns whether to
 * keep this one, or a negative errno. */
static int check_order(struct recording_reader *reader)
{
    const struct recording_sample *end = reader->samples + reader->sample_count;
    double step_s = INFINITY;
    for (const struct recording_sample *sample = reader->samples; sample < end; sample++)
        if (sample->time_s - reader->latest_s[sample->meter] < step_s &&
            sample->time_s == reader->time_s)
            step_s = sample->time_s - reader->latest_s[sample->meter];
    if (step_s <= 0)
        reader_skip(reader, &reader->skipped[step_s < 0 ? SKIPPED_EARLY_ROW : SAME_TIME],
                    cell_at(&reader->cells, 0));
    reader->early_rows = step_s < 0 ? reader->early_rows + 1 : 0;
    if (reader->early_rows > MAX_EARLY_ROWS)
        return fail_out_of_order(reader, reader->lines.number - MAX_EARLY_ROWS);
    if (step_s < 0)
        return 0;
    for (const struct recording_sample *sample = reader->samples; sample < end; sample++)
        reader->latest_s[sample->meter] = sample->time_s;
    reader->rows++;
    return 1;
}

static bool skip_if_damaged(struct recording_reader *reader, char *line)
{
    char *zeros = reader->lines.has_zeros ? strchr(line, ZEROS_MARK) : NULL;
    if (zeros) {
        *zeros = '\0';
        reader_skip(reader, &reader->skipped[SKIPPED_ZEROS], line);
    }
    return zeros != NULL;
}

static int read_line(struct recording_reader *reader, char *line)
{
    if (skip_if_damaged(reader, line))
        return 0;
    if (reader->lines.unterminated) {
        /* Other programs' CSV often lacks its last line end. */
        bool is_kept = !reader->lines.is_partial ||
                       (strcmp(reader->metadata.format, "csv") == 0 && !reader->lines.truncated);
        reader_warn(reader, is_kept ? "the last line has no end; it was read, but may be cut short"
                                    : "the last line has no end and looks cut short, so it was "
                                      "left out; if it is whole, add a line end");
        if (!is_kept)
            return 0;
    }

    reader->sample_count = 0;
    int result = importers[reader->importer]->read(reader, reader->states[reader->importer], line);
    if (result > 0 && !(fabs(reader->time_s) < 1e12))
        return fail_at_line(reader, "the time is beyond the limit of 10^12 seconds");
    return result > 0 ? check_order(reader) : result;
}

int reader_next(struct recording_reader *reader)
{
    char *line;
    int result;
    while ((result = lines_next(&reader->lines, &line)) > 0)
        if ((result = read_line(reader, line)) != 0)
            return result;

    const struct skipped_input *early = &reader->skipped[SKIPPED_EARLY_ROW];
    if (result == 0 && early->count > 0 && 2 * early->count >= reader->rows)
        return fail_out_of_order(reader, early->lines[0]);
    if (reader->rows == 0)
        return result; /* explain_no_rows() names what was skipped */
    for (enum skip_reason reason = 0; reason < SKIP_REASONS; reason++)
        reader_report(reader, &reader->skipped[reason], reason, NULL);
    if (importers[reader->importer]->finish)
        importers[reader->importer]->finish(reader, reader->states[reader->importer]);
    if (reader->lines.truncated && !reader->lines.unterminated)
        reader_warn(reader, "the file is cut short; it was read up to its last whole row");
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
    const struct skipped_input *skipped = &reader->skipped[SKIPPED_LINE];
    if (skipped->count && reader->metadata.format)
        return fail(-EINVAL,
                    "%s: line %zu: '%s' is not a time; write seconds, or 2026-01-31 12:00:00", name,
                    skipped->lines[0], skipped->text);
    if (skipped->count && skipped->lines[0] == 1)
        return fail(-EINVAL, "%s has no header; add a first line that names its columns", name);
    if (reader->metadata.format)
        return fail(-ENODATA, "%s has no whole row that holds a time", name);
    if (column)
        return fail(-EINVAL, "%s has no column named '%s'", name, column);
    return fail(
        -EINVAL,
        "%s is not a recording, the output of turbostat or of 'perf stat -I' with -x or -j, or CSV "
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
    if (result < 0)
        return result;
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
    free(reader->latest_s);
    free(reader->samples);
    json_decref(reader->indices);
    json_decref(reader->warnings);
}

bool is_compressed_name(const char *path)
{
    return matches_globs((const char *[]){"*.zst", "*.gz", "*.xz", "*.bz2", NULL}, path);
}
