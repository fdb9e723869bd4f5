/* Reads one meter from every source that has it, all at once and under a steady load. */
#include "base/array.h"
#include "base/text.h"
#include "board/meter.h"
#include "client/accumulator.h"
#include "load_run/trigger_run.h"
#include "sampler/sampler.h"
#include "selftest/selftest.h"

#include <math.h>
#include <string.h>

enum { MAX_COMPARED = 7 };

/* A source that takes part in a comparison. Each list starts with the most accurate. */
struct source_under_test {
    const char *source;
    double allowed_pct; /* overrides the comparison's tolerance */
};

typedef const struct source_under_test source_list[MAX_COMPARED + 1];

/* cpufreq reports instantaneous values, and the others report means. */
static source_list clocks = {{"perf-aperf"},  {"msr"},         {"cppc"},
                             {"perf-cycles"}, {"clock-probe"}, {"cpufreq", .allowed_pct = 10}};
static source_list rapl = {{"perf-power"}, {"powercap"}, {"msr-rapl"}};
static source_list temperatures = {{"msr-thermal"}, {"hwmon"}, {"thermal-zone"}};
static source_list traffic = {{"uncore"}, {"resctrl"}};
static source_list switches = {{"proc-stat"}, {"perf-cpu"}};
static source_list faults = {{"vmstat"}, {"perf-cpu"}};

struct selftest_load {
    const char *title;
    enum prony_event event;
    bool on_every_core; /* but on no SMT sibling, which would slow the probe */
};

static const struct selftest_load one_busy = {.title = "With one core busy",
                                              .event = PRONY_INSTRUCTIONS};
static const struct selftest_load all_busy = {
    .title = "With every core busy", .event = PRONY_INSTRUCTIONS, .on_every_core = true};
static const struct selftest_load reading = {
    .title = "While reading memory", .event = PRONY_MEM_READ, .on_every_core = true};
static const struct selftest_load switching = {.title = "While switching threads",
                                               .event = PRONY_CONTEXT_SWITCHES};
static const struct selftest_load faulting = {.title = "While faulting pages",
                                              .event = PRONY_PAGE_FAULTS};

static const struct source_comparison {
    const char *part;
    const char *meters; /* a glob; NULL for the clock of the first busy CPU */
    const struct source_under_test *sources;
    const struct selftest_load *load;
    double allowed;
    bool is_absolute;
} comparisons[] = {
    {"clock", NULL, clocks, &one_busy, .allowed = 3},
    {"clock", NULL, clocks, &all_busy, .allowed = 3},
    {"power", "package*.power_w", rapl, &all_busy, .allowed = 2},
    {"power", "package*.dram_power_w", rapl, &reading, .allowed = 2},
    {"heat", "package*.temp_c", temperatures, &all_busy, .allowed = 3, .is_absolute = true},
    {"counts", "system.mem_bytes", traffic, &reading, .allowed = 15},
    {"counts", "system.context_switches", switches, &switching, .allowed = 2},
    {"counts", "system.page_faults", faults, &faulting, .allowed = 2},
};

/* A sampler with just one source. */
struct source_reader {
    const struct source_under_test *tested;
    const struct source *choice[2];
    const char *globs[2];
    struct sampler *sampler;
    struct board_accumulator frames;
};

static const struct source *source_named(const char *name)
{
    const struct source *const *source = all_sources;
    while (strcmp((*source)->name, name) != 0)
        source++;
    return *source;
}

static bool has_meters(const struct source_reader *reader)
{
    const struct prony_meter *meter;
    for (size_t i = 0; (meter = prony_board_meter(sampler_board(reader->sampler), i)); i++)
        if (matches_globs(reader->globs, meter->record.name))
            return true;
    return false;
}

static void source_reader_close(struct source_reader *reader)
{
    board_accumulator_close(&reader->frames);
    sampler_close(reader->sampler);
}

/* Why a source cannot take part. */
struct absent_source {
    const char *source;
    char reason[ERROR_TEXT_SIZE];
    int priority;
};

static struct absent_source describe_absent_source(const struct source_reader *reader)
{
    struct absent_source absent = {reader->tested->source};
    const struct source_context *context =
        reader->sampler ? sampler_source(reader->sampler, 0) : NULL;
    if (context && context->status < 0) {
        explain_failure(context, absent.reason, sizeof absent.reason);
        absent.priority = failure_priority(context);
    } else if (context) {
        text_format(absent.reason, sizeof absent.reason, "%s does not have it",
                    context->source->name);
    } else {
        text_copy(absent.reason, sizeof absent.reason, error_text());
    }
    return absent;
}

static bool source_reader_open(struct source_reader *reader, const struct source_under_test *tested,
                               const char *glob, const struct machine *machine,
                               struct absent_source *absent)
{
    *reader = (struct source_reader){tested, {source_named(tested->source)}, {glob}};
    struct sampler_options options = {
        .interval_ns = DEFAULT_INTERVAL, .sources.globs = reader->globs, .choice = reader->choice};
    if (sampler_open(machine, &options, &reader->sampler) == 0 && has_meters(reader) &&
        board_accumulator_open(&reader->frames, sampler_board(reader->sampler)) == 0)
        return true;
    *absent = describe_absent_source(reader);
    source_reader_close(reader);
    return false;
}

static int read_under_load(struct selftest *test, const struct source_comparison *comparison,
                           struct source_reader *readers, size_t count)
{
    int status = 0;
    for (size_t i = 0; status == 0 && i < count; i++) {
        status = sampler_start(readers[i].sampler);
        board_accumulator_update(&readers[i].frames);
    }

    struct trigger_run run = {0};
    size_t workers = comparison->load->on_every_core ? test->placement.core_count : 1;
    struct prony_load_options options = {sizeof options, workers, test->load_ns};
    if (status == 0)
        status = trigger_run_execute(comparison->load->event, 0, &options, &run);
    test->signal = run.signal;

    for (size_t i = 0; i < count; i++) {
        sampler_stop(readers[i].sampler);
        board_accumulator_update(&readers[i].frames);
    }
    return status;
}

static double reading_of(const struct source_reader *reader, const char *name)
{
    return summary_value(board_accumulator_find(&reader->frames, name));
}

/* The reference is the first source with a value. Any other that gives none fails its check. */
static void check_meter(struct selftest *test, const struct source_comparison *comparison,
                        const struct source_reader *readers, size_t count,
                        const struct source_reader *reader, const struct meter_record *record)
{
    const struct source_reader *reference = readers;
    while (reference < readers + count && isnan(reading_of(reference, record->name)))
        reference++;
    if (reference == readers + count) {
        report_unchecked(test, record->name, "no source gave a value");
    } else if (reference != reader) {
        struct check check = {
            .what = record->name,
            .unit = record->unit,
            .load = comparison->load->title,
            .subject = {reader->tested->source, reading_of(reader, record->name),
                        record->quality == PRONY_ESTIMATED},
            .reference = {reference->tested->source, reading_of(reference, record->name)},
            .allowed =
                reader->tested->allowed_pct > 0 ? reader->tested->allowed_pct : comparison->allowed,
            .is_absolute = comparison->is_absolute,
        };
        report_check(test, &check);
    }
}

static void report_results(struct selftest *test, const struct source_comparison *comparison,
                           const struct source_reader *readers, size_t count)
{
    for (const struct source_reader *reader = readers; reader < readers + count; reader++) {
        const struct prony_meter *meter;
        for (size_t i = 0; (meter = prony_board_meter(sampler_board(reader->sampler), i)); i++)
            if (matches_globs(reader->globs, meter->record.name))
                check_meter(test, comparison, readers, count, reader, &meter->record);
    }
}

/* If the comparison ran, lists each absent source. Otherwise gives only the most useful reason. */
static void report_absences(struct selftest *test, const char *glob,
                            const struct absent_source *absences, size_t count, bool has_run)
{
    const struct absent_source *best = absences;
    for (const struct absent_source *absent = absences; absent < absences + count; absent++) {
        char what[2 * METER_NAME_SIZE];
        text_format(what, sizeof what, "%s from %s", glob, absent->source);
        if (has_run)
            report_unchecked(test, what, absent->reason);
        best = absent->priority > best->priority ? absent : best;
    }
    if (!has_run)
        report_unchecked(test, glob, best->reason);
}

static void run_comparison(struct selftest *test, const struct source_comparison *comparison)
{
    char glob[METER_NAME_SIZE];
    if (comparison->meters)
        text_copy(glob, sizeof glob, comparison->meters);
    else
        text_format(glob, sizeof glob, "cpu%u.clock_mhz", test->placement.cpus[0]->id);

    struct absent_source absences[MAX_COMPARED] = {0};
    struct source_reader readers[MAX_COMPARED];
    size_t count = 0, absent_count = 0;
    for (const struct source_under_test *tested = comparison->sources; tested->source; tested++) {
        if (source_reader_open(&readers[count], tested, glob, &test->machine,
                               &absences[absent_count]))
            count++;
        else
            absent_count++;
    }
    report_absences(test, glob, absences, absent_count, count >= 2);

    if (count >= 2 && read_under_load(test, comparison, readers, count) < 0)
        report_unchecked(test, glob, error_text());
    else if (count >= 2 && !test->signal)
        report_results(test, comparison, readers, count);
    while (count > 0)
        source_reader_close(&readers[--count]);
}

void check_sources(struct selftest *test)
{
    for (size_t i = 0; i < LENGTH(comparisons) && !test->signal; i++)
        if (strcmp(comparisons[i].part, test->part) == 0)
            run_comparison(test, &comparisons[i]);
}
