#include "region/sink.h"

#include "base/array.h"
#include "base/file.h"
#include "base/memfd.h"
#include "board/naming.h"
#include "region/report_json.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* No line of JSON starts with a NUL. */
static const char start_magic[8] = "\0START2\n", report_magic[8] = "\0ROWS 2\n";

/* After the magic. The meters follow; then, for each row, its figures, the number of its threads,
 * and their figures. */
struct sink_header {
    uint32_t meter_count, row_count;
    int64_t mistakes;
    char first_mistake[MAX_MISTAKE_TEXT];
    char uncounted_children[sizeof((struct region_report *)0)->uncounted_children];
};

static int open_sink(const char *name)
{
    return memfd_open_offered(REGION_SINK_VARIABLE, name, O_WRONLY | O_APPEND);
}

bool sink_is_offered(void)
{
    int fd = open_sink(REGION_SINK_NAME_1_0);
    bool is_offered = fd >= 0;
    file_close(&fd);
    return is_offered;
}

void sink_send_start(void)
{
    int fd = open_sink(REGION_SINK_NAME);
    if (fd >= 0)
        file_write_all(fd, start_magic, sizeof start_magic);
    file_close(&fd);
}

static void write_binary(FILE *stream, const struct region_report *report)
{
    struct sink_header header = {(uint32_t)report->meter_count, (uint32_t)report->row_count,
                                 report->mistakes};
    memcpy(header.first_mistake, report->first_mistake, sizeof header.first_mistake);
    memcpy(header.uncounted_children, report->uncounted_children, sizeof header.uncounted_children);
    fwrite(report_magic, sizeof report_magic, 1, stream);
    fwrite(&header, sizeof header, 1, stream);
    fwrite(report->meters, sizeof *report->meters, report->meter_count, stream);
    for (const struct region_row *row = report->rows; row < report->rows + report->row_count;
         row++) {
        fwrite(&row->figures, sizeof row->figures, 1, stream);
        fwrite(&(uint64_t){row->thread_count}, sizeof(uint64_t), 1, stream);
        if (row->thread_count > 0)
            fwrite(row->threads, sizeof *row->threads, row->thread_count, stream);
    }
}

/* Release 1.0 would show the newer meters as counts of events. */
static void write_json(FILE *stream, const struct region_report *report)
{
    static const char *const newer_meters[] = {
        "wall_s", "cpu_s", "thread_min_s", "thread_mean_s", "thread_max_s", "thread_imbalance_pct"};
    json_t *document = region_report_to_json(report), *row;
    size_t index;
    json_array_foreach (json_object_get(document, "regions"), index, row)
        for (size_t i = 0; i < LENGTH(newer_meters); i++)
            json_object_del(json_object_get(row, "meters"), newer_meters[i]);
    json_dumpf(document, stream, JSON_COMPACT);
    fputc('\n', stream);
    json_decref(document);
}

void sink_send_report(const struct region_report *report)
{
    int fd = open_sink(REGION_SINK_NAME);
    bool is_binary = fd >= 0;
    if (!is_binary && (fd = open_sink(REGION_SINK_NAME_1_0)) < 0)
        return;
    char *message = NULL;
    size_t size;
    FILE *stream = open_memstream(&message, &size);
    if (stream) {
        (is_binary ? write_binary : write_json)(stream, report);
        bool is_whole = !ferror(stream);
        if (fclose(stream) == 0 && is_whole) /* one write, so that messages do not interleave */
            file_write_all(fd, message, size);
    }
    free(message);
    file_close(&fd);
}

struct sink_input {
    const char *at, *end;
};

static bool take(struct sink_input *input, void *item, size_t size)
{
    if ((size_t)(input->end - input->at) < size)
        return false;
    memcpy(item, input->at, size);
    input->at += size;
    return true;
}

static bool take_magic(struct sink_input *input, const char magic[8])
{
    bool matches = input->end - input->at >= 8 && memcmp(input->at, magic, 8) == 0;
    input->at += matches ? 8 : 0;
    return matches;
}

#define IS_TERMINATED(text) (memchr(text, '\0', sizeof(text)) != NULL)

static bool take_meter(struct sink_input *input, struct region_report *report, int column)
{
    struct region_meter meter;
    return take(input, &meter, sizeof meter) && IS_TERMINATED(meter.name) &&
           IS_TERMINATED(meter.source) && is_plain_name(meter.name, "") &&
           is_plain_name(meter.source, "") && meter.quality >= PRONY_MEASURED &&
           meter.quality <= PRONY_ESTIMATED && region_report_column(report, &meter) == column;
}

static bool take_row(struct sink_input *input, struct region_report *report)
{
    struct region_figures figures;
    uint64_t thread_count;
    if (!take(input, &figures, sizeof figures) || !IS_TERMINATED(figures.name) ||
        figures.first_ns < 0 || figures.last_ns < figures.first_ns ||
        !take(input, &thread_count, sizeof thread_count))
        return false;
    struct region_row *row = region_report_add_row(report, figures.parent, figures.name);
    if (!row)
        return false;
    memcpy(figures.name, row->figures.name, sizeof figures.name); /* which is sanitised */
    row->figures = figures;
    for (struct thread_figures thread; thread_count > 0; thread_count--)
        if (!take(input, &thread, sizeof thread) || !region_row_add_thread(row, &thread))
            return false;
    return true;
}

static bool take_report(struct sink_input *input, struct region_report *report)
{
    struct sink_header header;
    bool ok = take(input, &header, sizeof header) && IS_TERMINATED(header.first_mistake) &&
              IS_TERMINATED(header.uncounted_children);
    for (uint32_t i = 0; ok && i < header.meter_count; i++)
        ok = take_meter(input, report, (int)i);
    for (uint32_t i = 0; ok && i < header.row_count; i++)
        ok = take_row(input, report);
    if (!ok)
        return false;
    report->mistakes = header.mistakes;
    memcpy(report->first_mistake, header.first_mistake, sizeof header.first_mistake);
    memcpy(report->uncounted_children, header.uncounted_children, sizeof header.uncounted_children);
    return true;
}

/* Text ends where a binary message starts, so that junk costs no process its results. */
static bool take_json(struct sink_input *input, struct region_report *report)
{
    const char *line = input->at;
    do
        input->at++;
    while (input->at < input->end && *input->at && input->at[-1] != '\n');
    json_t *document = json_loadb(line, (size_t)(input->at - line), 0, NULL);
    bool ok =
        json_object_get(document, "regions") && region_report_from_json(document, report) == 0;
    json_decref(document);
    return ok;
}

enum sink_message sink_parse(const char **data, const char *end, struct region_report *report)
{
    struct sink_input input = {*data, end};
    enum sink_message message = SINK_JUNK;
    region_report_init(report);
    if (take_magic(&input, start_magic))
        message = SINK_START;
    else if (take_magic(&input, report_magic) ? take_report(&input, report)
                                              : take_json(&input, report))
        message = SINK_REPORT;
    *data = input.at;
    return message;
}
