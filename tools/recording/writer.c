#include "recording/writer.h"

#include "base/clock.h"
#include "base/text.h"
#include "board/naming.h"
#include "output/csv.h"
#include "recording/region_row.h"
#include "recording/writer_file.h"
#include "recording/writer_numbers.h"
#include "recording/writer_retention.h"
#include "util/alloc.h"

#include <float.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    RECORDING_VERSION = 1,
    MAX_TEXT_BYTES = 4000,
    BATCH_BYTES = 128 << 10,
    TIME_DECIMALS = 9,
    SENSOR_DIGITS = 8, /* more than any sensor has; the rest would be a ratio's noise */
};

struct cell_format {
    bool is_counter;
    int decimals; /* of a counter whose step is a power of ten; else -1 */
    int digits;
    double scale;
};

struct recording_writer {
    struct recording_options options;
    struct recording_preamble preamble;
    struct meter_record *meters;
    struct cell_format *formats;
    size_t count;

    struct recording_file file;
    unsigned file_number;
    struct retention finished;
    bool has_header, has_new_meters;
    int64_t rotate_at_ns;

    char *batch; /* with room for one row beyond BATCH_BYTES */
    size_t used;
};

/* It stays on one line, since readers skip `#` rows by the line. */
static void print_text_cell(FILE *stream, const char *given)
{
    fputc(',', stream);
    csv_write_text(stream, given ? given : "", MAX_TEXT_BYTES);
}

/* Empty for 0, which stands for none. */
static void print_number_cell(FILE *stream, double value)
{
    char text[NUMBER_BUFFER_SIZE] = "";
    if (isfinite(value) && value > 0)
        *put_real(text, value, DBL_DIG) = '\0';
    fprintf(stream, ",%s", text);
}

static void print_preamble(FILE *stream, const struct recording_preamble *preamble)
{
    struct timespec origin = timespec_of(preamble->origin_utc_ns);
    struct tm fields;
    char date[32];
    strftime(date, sizeof date, "%Y-%m-%dT%H:%M:%S", gmtime_r(&origin.tv_sec, &fields));
    fprintf(stream, "# prony recording,%d\n# origin,%s.%06dZ,%" PRId64 "\n# machine",
            RECORDING_VERSION, date, (int)(origin.tv_nsec / MICROSECOND), preamble->origin_ns);
    print_text_cell(stream, preamble->model);
    print_number_cell(stream, (double)preamble->cpu_count);
    print_number_cell(stream, round(preamble->base_mhz));
    print_text_cell(stream, preamble->host);
    if (preamble->command) {
        fputs("\n# command", stream);
        print_text_cell(stream, preamble->command);
    }
    fputc('\n', stream);
}

static void print_description(FILE *stream, const struct meter_record *meter)
{
    fputs("# meter", stream);
    print_text_cell(stream, meter->name);
    print_text_cell(stream, meter->unit);
    print_text_cell(stream, kind_name(meter->kind));
    print_text_cell(stream, meter->source);
    print_text_cell(stream, quality_name(meter->quality));
    print_number_cell(stream, meter->low);
    print_number_cell(stream, meter->high);
    print_text_cell(stream, meter->note);
    fputc('\n', stream);
}

/* The `#` rows, unless the file is plain, and then the names of the columns. */
static void print_header(FILE *stream, const struct recording_writer *writer)
{
    if (!writer->options.plain) {
        print_preamble(stream, &writer->preamble);
        for (size_t i = 0; i < writer->count; i++)
            print_description(stream, &writer->meters[i]);
    }
    fputs("time_s", stream);
    for (size_t i = 0; i < writer->count; i++)
        print_text_cell(stream, writer->meters[i].name);
    fputc('\n', stream);
}

int recording_writer_open(const struct recording_options *options, struct recording_writer **result)
{
    struct recording_writer *writer = must(calloc(1, sizeof *writer));
    writer->options = *options;
    int status = recording_file_open(&writer->file, options->path, options->replace);
    if (status == 0 && (options->rotate_bytes || options->rotate_ns) &&
        !recording_writer_can_rotate(writer))
        status = fail(-EINVAL, "cannot rotate %s: it is not a regular file", writer->file.name);
    if (status < 0)
        recording_writer_close(writer);
    else
        *result = writer;
    return status;
}

void recording_writer_describe(struct recording_writer *writer,
                               const struct recording_preamble *preamble)
{
    writer->preamble = *preamble;
}

bool recording_writer_can_rotate(const struct recording_writer *writer)
{
    /* /dev/stdout may resolve to a regular file, but no numbered files can be created next to
     * it. */
    const char *path = writer->options.path;
    return path && writer->file.is_regular && !starts_with(path, "/dev/std") &&
           !starts_with(path, "/dev/fd/");
}

static struct cell_format format_of(const struct meter_record *meter)
{
    if (meter->kind == PRONY_COUNTER)
        return (struct cell_format){true, decimals_of_scale(meter->scale), DBL_DIG, meter->scale};
    return (struct cell_format){.decimals = -1,
                                .digits = meter->scope == SCOPE_APP ? EXACT_DIGITS : SENSOR_DIGITS};
}

void recording_writer_set_meters(struct recording_writer *writer, const struct meter_record *meters,
                                 size_t count)
{
    writer->meters = must(reallocarray(writer->meters, count + 1, sizeof *meters));
    writer->formats = must(reallocarray(writer->formats, count + 1, sizeof *writer->formats));
    size_t room = BATCH_BYTES + (MAX(count, writer->count) + 2) * NUMBER_BUFFER_SIZE;
    writer->batch = must(realloc(writer->batch, room + writer->used));
    for (size_t i = 0; i < count; i++) {
        writer->meters[i] = meters[i];
        writer->formats[i] = format_of(&meters[i]);
    }
    writer->count = count;
    writer->has_new_meters = true;
}

int recording_writer_flush(struct recording_writer *writer)
{
    size_t size = writer->used;
    writer->used = 0;
    return size ? recording_file_write(&writer->file, writer->batch, size) : 0;
}

/* run.csv.zst gives run.1.csv.zst. */
static char *numbered_path(const char *path, unsigned number)
{
    const char *name = basename(path);
    size_t length = strlen(name) - (ends_with(name, ".zst") ? strlen(".zst") : 0);
    const char *dot = memrchr(name, '.', length);
    const char *ending = dot && dot > name ? dot : name + length;
    return text_new("%.*s.%u%s", (int)(ending - path), path, number, ending);
}

/* Skips numbers that are in use, since failing would lose the rest of the recording. */
static int open_next_file(struct recording_writer *writer)
{
    int status = recording_writer_flush(writer);
    if (status == 0 && writer->options.kept_files)
        retention_add(&writer->finished, &writer->file);
    if (status < 0 || (status = recording_file_close(&writer->file)) < 0)
        return status;
    do {
        char *path = numbered_path(writer->options.path, ++writer->file_number);
        status = recording_file_open(&writer->file, path, writer->options.replace);
        free(path);
    } while (status == -EEXIST);
    if (status == 0 && writer->options.kept_files)
        retention_trim(&writer->finished, writer->options.kept_files - 1);
    return status;
}

static int begin_file(struct recording_writer *writer, int64_t time_ns)
{
    struct recording_preamble *preamble = &writer->preamble;
    if (!preamble->origin_utc_ns) {
        preamble->origin_ns = time_ns;
        preamble->origin_utc_ns = clock_ns(CLOCK_REALTIME) - (monotonic_ns() - time_ns);
    }
    int status = writer->has_header ? open_next_file(writer) : 0;
    if (status < 0)
        return status;

    int64_t span_ns = writer->options.rotate_ns;
    writer->rotate_at_ns =
        span_ns ? time_ns + span_ns - (time_ns - preamble->origin_ns) % span_ns : INT64_MAX;
    writer->has_header = true;
    writer->has_new_meters = false;

    char *text;
    size_t size;
    FILE *stream = must(open_memstream(&text, &size));
    print_header(stream, writer);
    if (fclose(stream) != 0)
        out_of_memory();
    status = recording_file_write(&writer->file, text, size);
    free(text);
    return status;
}

static bool is_full(const struct recording_writer *writer)
{
    uint64_t size = writer->file.size + (writer->file.compressor ? 0 : writer->used);
    return writer->options.rotate_bytes && size >= writer->options.rotate_bytes;
}

static inline char *put_cell(char *out, const struct cell_format *format, uint64_t word)
{
    if (word == WORD_UNKNOWN)
        return out;
    if (format->decimals >= 0)
        return put_fixed(out, word, format->decimals);
    double value = format->is_counter ? (double)word * format->scale : gauge_value(word);
    return isfinite(value) ? put_real(out, value, format->digits) : out;
}

int recording_writer_add_row(struct recording_writer *writer, int64_t time_ns,
                             const uint64_t *words)
{
    if (writer->has_new_meters || time_ns >= writer->rotate_at_ns || is_full(writer)) {
        int status = begin_file(writer, time_ns);
        if (status < 0)
            return status;
    }
    char *out = put_fixed(writer->batch + writer->used,
                          (uint64_t)(time_ns - writer->preamble.origin_ns), TIME_DECIMALS);
    const struct cell_format *formats = writer->formats;
    for (size_t i = 0, count = writer->count; i < count; i++) {
        *out++ = ',';
        out = put_cell(out, &formats[i], words[i]);
    }
    *out++ = '\n';
    writer->used = (size_t)(out - writer->batch);
    return writer->used >= BATCH_BYTES ? recording_writer_flush(writer) : 0;
}

bool recording_writer_has_rows(const struct recording_writer *writer)
{
    return writer->has_header;
}

static void print_span(FILE *stream, const struct span_record *span, const char *path,
                       int64_t origin_ns)
{
    fprintf(stream, REGION_ROW_KEY ",%.6f,%.6f,%d,%d", seconds_of(span->start_ns - origin_ns),
            seconds_of(span->end_ns - origin_ns), span->pid, span->depth);
    print_text_cell(stream, path);
    fprintf(stream, ",%.6f,%.6f,", seconds_of(span->wall_ns), seconds_of(span->cpu_ns));
    if (isfinite(span->joules))
        fprintf(stream, "%.6g,%s\n", span->joules,
                quality_name(span->is_estimate ? PRONY_ESTIMATED : PRONY_MEASURED));
    else
        fputs(",\n", stream);
}

int recording_writer_add_span(struct recording_writer *writer, const struct span_record *span,
                              const char *path)
{
    if (writer->options.plain)
        return 0;
    char *text;
    size_t size;
    FILE *stream = must(open_memstream(&text, &size));
    print_span(stream, span, path, writer->preamble.origin_ns);
    if (fclose(stream) != 0)
        out_of_memory();
    int status = writer->used + size > BATCH_BYTES ? recording_writer_flush(writer) : 0;
    memcpy(writer->batch + writer->used, text, size);
    writer->used += size;
    free(text);
    return status;
}

int recording_writer_close(struct recording_writer *writer)
{
    if (!writer)
        return 0;
    int flushed = recording_writer_flush(writer), closed = recording_file_close(&writer->file);
    retention_free(&writer->finished);
    free(writer->meters);
    free(writer->formats);
    free(writer->batch);
    free(writer);
    return flushed < 0 ? flushed : closed;
}
