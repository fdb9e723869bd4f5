/* The public writer: one ring of app.NAME.* meters. */
#include "base/array.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/sized_options.h"
#include "base/text.h"
#include "board/directory.h"
#include "board/naming.h"
#include "board/section_writer.h"

#include <limits.h>
#include <search.h>
#include <stdlib.h>

#define LONGEST_PERIOD (86400 * SECOND)

struct prony_writer {
    char name[sizeof((struct meter_record *)0)->source];
    char directory[PATH_MAX];
    int64_t period_ns;
    struct meter_record *meters;
    size_t meter_count;
    void *names; /* a search tree, to refuse a second meter of one name */
    struct section_writer *section;
    uint64_t *words;  /* of the coming frame */
    uint64_t *totals; /* what each counter has reached, though its word may be unknown */
};

static int configure(struct prony_writer *writer, const char *name,
                     const struct prony_writer_options *given)
{
    struct prony_writer_options options;
    int status = sized_options_copy(&options, sizeof options, given);
    if (status < 0)
        return status;
    if (!name || !is_plain_name(name, "") || !text_copy(writer->name, sizeof writer->name, name))
        return fail(-EINVAL, "an application's name has 1 to %zu letters, digits, '_' and '-'",
                    sizeof writer->name - 1);
    if (options.period_ns < 0 || options.period_ns > LONGEST_PERIOD)
        return fail(-EINVAL, "the period must be between 0 and a day");
    writer->period_ns = options.period_ns;

    const char *directory = board_named(options.directory);
    if (!directory)
        return user_directory(writer->directory, sizeof writer->directory, true);
    if (!text_copy(writer->directory, sizeof writer->directory, directory))
        return fail(-ENAMETOOLONG, "the board's path is too long");
    return 0;
}

int prony_writer_open(const char *name, const struct prony_writer_options *options,
                      struct prony_writer **result)
{
    struct prony_writer *writer = calloc(1, sizeof *writer);
    int status = writer ? configure(writer, name, options) : fail_no_memory();
    if (status < 0) {
        free(writer);
        return status;
    }
    *result = writer;
    return 0;
}

static int describe(struct meter_record *record, const struct prony_writer *writer,
                    const char *meter, const struct prony_meter_options *options)
{
    char quantity[METER_NAME_SIZE];
    if (!meter || !is_plain_name(meter, ".") ||
        !text_format(quantity, sizeof quantity, "%s.%s", writer->name, meter) ||
        !meter_record_init(record, SCOPE(APP, 0), quantity))
        return fail(-EINVAL, "a meter's full name has up to %d letters, digits, '_', '-' and '.'",
                    METER_NAME_SIZE - 1);
    if (options->unit && ((*options->unit && !is_plain_name(options->unit, "%/.^*")) ||
                          !text_copy(record->unit, sizeof record->unit, options->unit)))
        return fail(-EINVAL, "%s: a unit has up to %zu letters, digits and any of %%/.^*_-",
                    record->name, sizeof record->unit - 1);
    if ((unsigned)options->kind > PRONY_COUNTER || (unsigned)options->quality > PRONY_ESTIMATED ||
        !isfinite(options->resolution) || options->resolution < 0)
        return fail(-EINVAL, "%s: the kind, quality or resolution is out of range", record->name);

    text_copy(record->source, sizeof record->source, writer->name);
    record->kind = (uint8_t)options->kind;
    record->quality = (uint8_t)options->quality;
    record->scale = options->resolution > 0 ? options->resolution : 1;
    return 0;
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(a, b);
}

static int reserve_name(struct prony_writer *writer, const char *name)
{
    if (tfind(name, &writer->names, compare_names))
        return fail(-EEXIST, "%s was added twice", name);
    char *copy = strdup(name);
    if (copy && tsearch(copy, &writer->names, compare_names))
        return 0; /* NOLINT(clang-analyzer-unix.Malloc): the tree owns it */
    free(copy);
    return fail_no_memory();
}

int prony_writer_add(struct prony_writer *writer, const char *meter,
                     const struct prony_meter_options *given)
{
    if (writer->section)
        return fail(-EBUSY, "meters must be added before the section is published");
    if (writer->meter_count == SECTION_MAX_METERS)
        return fail(-E2BIG, "a section holds at most %d meters", SECTION_MAX_METERS);

    struct prony_meter_options options;
    struct meter_record record;
    int status;
    if ((status = sized_options_copy(&options, sizeof options, given)) < 0 ||
        (status = describe(&record, writer, meter, &options)) < 0 ||
        (status = reserve_name(writer, record.name)) < 0)
        return status;

    struct meter_record *place = APPEND(writer->meters, writer->meter_count);
    if (!place)
        return fail_no_memory();
    *place = record;
    return (int)writer->meter_count - 1;
}

int prony_writer_publish(struct prony_writer *writer)
{
    if (writer->section)
        return fail(-EALREADY, "the section is already published");
    if (writer->meter_count == 0)
        return fail(-EINVAL, "a section needs at least one meter");

    free(writer->words);
    if (!(writer->words = calloc(2 * writer->meter_count, sizeof *writer->words)))
        return fail_no_memory();
    writer->totals = writer->words + writer->meter_count;
    for (size_t i = 0; i < writer->meter_count; i++)
        writer->words[i] = writer->meters[i].kind == PRONY_COUNTER ? 0 : WORD_UNKNOWN;

    char name[METER_NAME_SIZE];
    text_format(name, sizeof name, "app.%s", writer->name);
    struct section_plan plan = {
        .place = {.directory = writer->directory, .name = name, .mode = 0644},
        .rings = &(struct ring_plan){writer->period_ns, writer->meter_count},
        .ring_count = 1,
        .meters = writer->meters,
    };
    return section_writer_create(&plan, &writer->section);
}

static int require_published(const struct prony_writer *writer)
{
    return writer->section ? 0 : fail(-EINVAL, "the section is not published yet");
}

int prony_writer_set(struct prony_writer *writer, int index, double value)
{
    if (require_published(writer) < 0)
        return -EINVAL;
    if (index < 0 || (size_t)index >= writer->meter_count)
        return fail(-EINVAL, "there is no meter with the index %d", index);

    const struct meter_record *meter = &writer->meters[index];
    if (meter->kind == PRONY_GAUGE || isnan(value)) {
        writer->words[index] = gauge_word(value);
        return 0;
    }
    double steps = round(value / meter->scale);
    if (steps < (double)writer->totals[index] || steps >= 0x1p64)
        return fail(-ERANGE, "the counter %s cannot fall or overflow", meter->name);
    writer->words[index] = writer->totals[index] = (uint64_t)steps;
    return 0;
}

int prony_writer_commit(struct prony_writer *writer)
{
    if (require_published(writer) < 0)
        return -EINVAL;
    ring_write(section_writer_ring(writer->section, 0), monotonic_ns(), writer->words);
    return 0;
}

void prony_writer_close(struct prony_writer *writer)
{
    if (!writer)
        return;
    section_writer_close(writer->section);
    tdestroy(writer->names, free);
    free(writer->meters);
    free(writer->words);
    free(writer);
}
