/* Reads one meter from every source that has it, all at once and under a steady load. */
#include "base/array.h"
#include "base/text.h"
#include "board/meter.h"
#include "board/span.h"
#include "load_run/trigger_run.h"
#include "sampler/explain.h"
#include "sampler/sampler.h"
#include "selftest/parts.h"

#include <math.h>
#include <string.h>

enum { MAX_VOICES = 7 };

/* A source that has its say in a trial. The best comes first. */
struct voice {
    const char *source;
    const char *after;  /* a source whose meters it needs */
    const char *meter;  /* where it is not the trial's */
    double allowed_pct; /* likewise */
};

typedef const struct voice voices[MAX_VOICES + 1];

/* cpufreq gives glimpses, and the others means. */
static voices clocks = {{"perf-aperf"},  {"msr"},         {"cppc"},
                        {"perf-cycles"}, {"clock-probe"}, {"cpufreq", .allowed_pct = 10}};
static voices rapl = {{"perf-power"}, {"powercap"}, {"msr-rapl"}};
static voices wall = {{"power-meter", .meter = "system.platform_power_w"},
                      {"energy-model", .after = "proc-stat"}};
static voices heat = {{"msr-thermal"}, {"hwmon"}, {"thermal-zone"}};
static voices traffic = {{"uncore"}, {"resctrl"}};
static voices switches = {{"proc-stat"}, {"perf-cpu"}};
static voices faults = {{"vmstat"}, {"perf-cpu"}};

struct load {
    const char *title;
    enum prony_event event;
    bool on_every_core; /* but on no sibling, which would slow the probe */
};

static const struct load one_busy = {.title = "With one core busy", .event = PRONY_INSTRUCTIONS};
static const struct load all_busy = {
    .title = "With every core busy", .event = PRONY_INSTRUCTIONS, .on_every_core = true};
static const struct load reading = {
    .title = "While reading memory", .event = PRONY_MEM_READ, .on_every_core = true};
static const struct load switching = {.title = "While switching threads",
                                      .event = PRONY_CONTEXT_SWITCHES};
static const struct load faulting = {.title = "While faulting pages", .event = PRONY_PAGE_FAULTS};

static const struct trial {
    const char *part;
    const char *meters; /* a glob; NULL for the clock of the first busy CPU */
    const struct voice *voices;
    const struct load *load;
    double allowed;
    bool is_absolute;
} trials[] = {
    {"clock", NULL, clocks, &one_busy, .allowed = 3},
    {"clock", NULL, clocks, &all_busy, .allowed = 3},
    {"power", "package*.power_w", rapl, &all_busy, .allowed = 2},
    {"power", "system.wall_power_estimate_w", wall, &all_busy, .allowed = NAN},
    {"power", "package*.dram_power_w", rapl, &reading, .allowed = 2},
    {"heat", "package*.temp_c", heat, &all_busy, .allowed = 3, .is_absolute = true},
    {"counts", "system.mem_bytes", traffic, &reading, .allowed = 15},
    {"counts", "system.context_switches", switches, &switching, .allowed = 2},
    {"counts", "system.page_faults", faults, &faulting, .allowed = 2},
};

/* A sampler with just one source. */
struct reader {
    const struct voice *voice;
    const struct source *choice[3];
    const char *globs[2];
    struct sampler *sampler;
    struct span span;
};

static const struct source *source_named(const char *name)
{
    const struct source *const *source = all_sources;
    while (strcmp((*source)->name, name) != 0)
        source++;
    return *source;
}

static bool has_meters(const struct reader *reader)
{
    const struct prony_meter *meter;
    for (size_t i = 0; (meter = prony_board_meter(sampler_board(reader->sampler), i)); i++)
        if (matches_globs(reader->globs, meter->record.name))
            return true;
    return false;
}

static void reader_close(struct reader *reader)
{
    span_close(&reader->span);
    sampler_close(reader->sampler);
}

/* Why a source has no say. */
struct lack {
    const char *source;
    char reason[ERROR_TEXT_SIZE];
    int interest;
};

static struct lack lack_of(const struct reader *reader)
{
    struct lack lack = {reader->voice->source};
    const struct source_context *context =
        reader->sampler ? sampler_source(reader->sampler, 0) : NULL;
    if (context && context->status < 0) {
        explain_failure(context, lack.reason, sizeof lack.reason);
        lack.interest = failure_interest(context);
    } else if (context) {
        text_format(lack.reason, sizeof lack.reason, "%s does not have it", context->source->name);
    } else {
        text_copy(lack.reason, sizeof lack.reason, error_text());
    }
    return lack;
}

static bool reader_open(struct reader *reader, const struct voice *voice, const char *glob,
                        const struct machine *machine, struct lack *lack)
{
    *reader = (struct reader){voice, .globs = {voice->meter ? voice->meter : glob}};
    if (voice->after)
        reader->choice[0] = source_named(voice->after);
    reader->choice[voice->after != NULL] = source_named(voice->source);

    struct sampler_options options = {
        .interval_ns = DEFAULT_INTERVAL, .sources.globs = reader->globs, .choice = reader->choice};
    if (sampler_open(machine, &options, &reader->sampler) == 0 && has_meters(reader) &&
        span_open(&reader->span, sampler_board(reader->sampler)) == 0)
        return true;
    *lack = lack_of(reader);
    reader_close(reader);
    return false;
}

static int read_under_load(struct selftest *test, const struct trial *trial, size_t workers,
                           struct reader *readers, size_t count)
{
    int status = 0;
    for (size_t i = 0; status == 0 && i < count; i++) {
        status = sampler_start(readers[i].sampler);
        span_drain(&readers[i].span);
    }

    struct firing firing = {0};
    struct prony_load_options options = {sizeof options, workers, test->load_ns};
    if (status == 0)
        status = fire_trigger(trial->load->event, 0, &options, &firing);
    test->signal = firing.signal;
    firing_free(&firing);

    for (size_t i = 0; i < count; i++) {
        sampler_stop(readers[i].sampler);
        span_drain(&readers[i].span);
    }
    return status;
}

static double reading_of(const struct reader *reader, const char *name)
{
    const struct span_meter *entry =
        span_find(&reader->span, reader->voice->meter ? reader->voice->meter : name);
    return entry ? span_value(entry) : NAN;
}

/* The best source that has a value is the reference. Beside it, one that gives none is dead. */
static void judge_meter(struct selftest *test, const struct trial *trial,
                        const struct reader *readers, size_t count, const struct reader *reader,
                        const struct meter_record *record)
{
    const struct reader *reference = readers;
    while (reference < readers + count && isnan(reading_of(reference, record->name)))
        reference++;
    if (reference == readers + count) {
        report_unchecked(test, record->name, "no source gave a value");
    } else if (reference != reader) {
        struct check check = {
            .what = record->name,
            .unit = record->unit,
            .load = trial->load->title,
            .subject = {reader->voice->source, reading_of(reader, record->name),
                        record->quality == PRONY_ESTIMATED},
            .reference = {reference->voice->source, reading_of(reference, record->name)},
            .allowed = reader->voice->allowed_pct > 0 ? reader->voice->allowed_pct : trial->allowed,
            .is_absolute = trial->is_absolute,
        };
        report_check(test, &check);
    }
}

static void judge(struct selftest *test, const struct trial *trial, const struct reader *readers,
                  size_t count)
{
    for (const struct reader *reader = readers; reader < readers + count; reader++) {
        for (size_t i = 0; i < reader->span.count; i++) {
            const struct meter_record *record = &reader->span.meters[i].meter->record;
            if (matches_globs(reader->globs, record->name))
                judge_meter(test, trial, readers, count, reader, record);
        }
    }
}

/* Where a trial ran, each source that missed it is named. Else the most telling reason will do. */
static void report_lacks(struct selftest *test, const char *glob, const struct lack *lacks,
                         size_t count, bool has_run)
{
    const struct lack *telling = lacks;
    for (const struct lack *lack = lacks; lack < lacks + count; lack++) {
        char what[2 * METER_NAME_SIZE];
        text_format(what, sizeof what, "%s from %s", glob, lack->source);
        if (has_run)
            report_unchecked(test, what, lack->reason);
        telling = lack->interest > telling->interest ? lack : telling;
    }
    if (!has_run)
        report_unchecked(test, glob, telling->reason);
}

static void run_trial(struct selftest *test, const struct trial *trial, const struct bench *bench)
{
    char glob[METER_NAME_SIZE];
    if (trial->meters)
        text_copy(glob, sizeof glob, trial->meters);
    else
        text_format(glob, sizeof glob, "cpu%u.clock_mhz", bench->placement.cpus[0]->id);

    struct lack lacks[MAX_VOICES] = {0};
    struct reader readers[MAX_VOICES];
    size_t count = 0, lacking = 0;
    for (const struct voice *voice = trial->voices; voice->source; voice++) {
        if (reader_open(&readers[count], voice, glob, &bench->machine, &lacks[lacking]))
            count++;
        else
            lacking++;
    }
    report_lacks(test, glob, lacks, lacking, count >= 2);

    size_t workers = trial->load->on_every_core ? bench->placement.core_count : 1;
    if (count >= 2 && read_under_load(test, trial, workers, readers, count) < 0)
        report_unchecked(test, glob, error_text());
    else if (count >= 2 && !test->signal)
        judge(test, trial, readers, count);
    while (count > 0)
        reader_close(&readers[--count]);
}

void check_sources(struct selftest *test, const struct bench *bench)
{
    for (size_t i = 0; i < LENGTH(trials) && !test->signal; i++)
        if (strcmp(trials[i].part, test->part) == 0)
            run_trial(test, &trials[i], bench);
}
