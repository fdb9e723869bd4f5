#include "recording/writer_header.h"

#include "base/clock.h"
#include "board/naming.h"
#include "output/format.h"
#include "recording/writer_numbers.h"

#include <float.h>
#include <inttypes.h>

enum { RECORDING_VERSION = 1, MAX_TEXT_BYTES = 4000 };

static bool starts_formula(const char *text)
{
    text += strspn(text, " \"");
    return *text && strchr("=+-@", *text);
}

/* It stays on one line, since readers skip `#` rows by the line. */
static void print_text_cell(FILE *stream, const char *text)
{
    text = text ? text : "";
    const char *quote = strpbrk(text, ",;\"") ? "\"" : "";
    fprintf(stream, ",%s", quote);
    const char *at = text;
    while (*at && at - text < MAX_TEXT_BYTES) {
        /* In much of the world, a spreadsheet starts a cell at each semicolon. */
        if ((at == text || at[-1] == ';') && starts_formula(at))
            fputc('\'', stream);
        size_t length = utf8_length(at);
        if (length == 0 || (unsigned char)*at < ' ' || *at == '\x7f')
            fputc('?', stream);
        else if (*at == '"')
            fputs("\"\"", stream);
        else
            fwrite(at, 1, length, stream);
        at += length ? length : 1;
    }
    fprintf(stream, "%s%s", *at ? "..." : "", quote);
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

void print_recording_header(FILE *stream, const struct recording_preamble *preamble,
                            const struct meter_record *meters, size_t count)
{
    if (preamble)
        print_preamble(stream, preamble);
    for (size_t i = 0; preamble && i < count; i++)
        print_description(stream, &meters[i]);
    fputs("time_s", stream);
    for (size_t i = 0; i < count; i++)
        print_text_cell(stream, meters[i].name);
    fputc('\n', stream);
}
