#include "stat/report_text.h"

#include "base/text.h"
#include "client/wall_time.h"
#include "output/notice.h"
#include "output/table.h"
#include "region/results.h"
#include "stat/energy_text.h"
#include "stat/slowdown_text.h"
#include "util/alloc.h"

#include <stdlib.h>

enum { REMARK_SIZE = 256 };

/* Of the wall time. */
#define LEAST_SHOWN_SHARE 0.01
#define LEAST_ROW_SHARE   0.05

/* Less than this may be no more than updates to access times. */
#define LEAST_SHOWN_BYTES (64 * 1024)

/* Every other cmd.* figure is an event that the user named, and gets a row of its own. */
#define SHOWN_APART                                                                                \
    "wall_s cpu_s user_s system_s peak_rss_bytes context_switches involuntary_switches "           \
    "page_faults major_faults cycles instructions instructions_per_cycle clock_mhz counted_pct "   \
    "task_clock_ns energy_estimate_j wall_energy_estimate_j run_queue_s steal_estimate_s "         \
    "blocked_s io_wait_s sleep_s read_bytes write_bytes peak_memory_bytes "                        \
    "peak_process_rss_bytes accelerator_energy_j carbon_estimate_g " SLOWDOWN_QUANTITIES

struct page {
    FILE *stream;
    const struct run_report *report;
    struct text_table *table;
};

static const struct figure *figure_of(const struct page *page, const char *name)
{
    return figures_find(&page->report->figures, name);
}

static double value_of(const struct page *page, const char *name)
{
    return figures_value(&page->report->figures, name);
}

static struct value_text amount_of(const struct page *page, const char *name)
{
    return format_figure(figure_of(page, name));
}

/* Adds nothing for a missing figure. The remark is a format and its arguments. */
#define ROW(page, label, name, ...)                                                                \
    table_add_figure((page)->table, label, figure_of(page, name), __VA_ARGS__)

/* Appends to a list of at most REMARK_SIZE bytes. */
#define ADD_ITEM(list, format, ...)                                                                \
    text_format((list) + strlen(list), REMARK_SIZE - strlen(list), "%s" format,                    \
                *(list) ? ", " : "", __VA_ARGS__)

static void print_wall_time(const struct page *page)
{
    struct wall_time_shares shares = wall_time_shares(&page->report->figures);
    bool was_throttled = value_of(page, "cgroup.throttled_periods") > 0;
    const struct {
        double share;
        const char *prefix, *words;
    } parts[] = {
        {shares.on_cpu, "", "on a CPU"},
        {shares.run_queue, "",
         was_throttled ? "throttled or waiting for a CPU" : "waiting for a CPU"},
        {shares.stolen, "~", "stolen"},
        {shares.io_wait, "", "waiting for I/O"},
        {shares.asleep, "", "asleep"},
        {shares.unknown, "",
         figure_of(page, "cmd.run_queue_s") ? "asleep or in I/O" : "off the CPUs"},
    };
    char text[REMARK_SIZE] = "";
    for (size_t i = 0; i < LENGTH(parts) && figure_of(page, "cmd.cpu_s"); i++)
        if (parts[i].share >= LEAST_SHOWN_SHARE)
            ADD_ITEM(text, "%s%.0f%% %s", parts[i].prefix, 100 * parts[i].share, parts[i].words);
    ROW(page, "wall time", "cmd.wall_s", "%s", text);
}

/* A wait gets a row only if it mattered. */
static void print_waits(const struct page *page)
{
    struct wall_time_shares shares = wall_time_shares(&page->report->figures);
    const struct figure *queue = figure_of(page, "cmd.run_queue_s");
    if (queue && shares.run_queue >= LEAST_ROW_SHARE)
        ROW(page, "run queue", "cmd.run_queue_s", "summed over threads%s%s",
            *queue->record.note ? "; " : "", queue->record.note);
    if (shares.io_wait >= LEAST_ROW_SHARE)
        ROW(page, "I/O wait", "cmd.io_wait_s", "with no thread able to run; sampled");
}

static void print_time(const struct page *page)
{
    char unwaited[REMARK_SIZE] = "";
    const struct figure *user = figure_of(page, "cmd.user_s");
    double cpu_s = value_of(page, "cmd.cpu_s");
    if (user && *user->record.note)
        text_format(unwaited, sizeof unwaited, "; %s not waited for",
                    format_value(cpu_s - user->value - value_of(page, "cmd.system_s"), "s").text);
    print_wall_time(page);
    ROW(page, "CPU time", "cmd.cpu_s", "%s user, %s system; %.2f CPUs%s", format_figure(user).text,
        amount_of(page, "cmd.system_s").text, cpu_s / value_of(page, "cmd.wall_s"), unwaited);
    add_adjusted_cpu_row(page->table, page->report);
    print_waits(page);
}

static void print_peak_memory(const struct page *page)
{
    const char *name =
        figure_of(page, "cmd.peak_memory_bytes") ? "cmd.peak_memory_bytes" : "cmd.peak_rss_bytes";
    if (value_of(page, name) > 1.02 * value_of(page, "cmd.peak_process_rss_bytes"))
        ROW(page, "peak memory", name, "all processes at once; the largest %s",
            amount_of(page, "cmd.peak_process_rss_bytes").text);
    else
        ROW(page, "peak memory", name, "%s", "");
}

static void print_memory(const struct page *page)
{
    print_peak_memory(page);
    add_memory_latency_row(page->table, page->report);
    ROW(page, "memory read", "system.mem_read_bytes", "and %s written, by the whole system",
        amount_of(page, "system.mem_write_bytes").text);
    if (!figure_of(page, "system.mem_read_bytes"))
        ROW(page, "memory traffic", "system.mem_bytes", "by the whole system");
}

static void print_storage(const struct page *page)
{
    double read = value_of(page, "cmd.read_bytes"), written = value_of(page, "cmd.write_bytes");
    if (read >= LEAST_SHOWN_BYTES && read > written)
        ROW(page, "storage read", "cmd.read_bytes", "and %s written",
            amount_of(page, "cmd.write_bytes").text);
    else if (written >= LEAST_SHOWN_BYTES)
        ROW(page, "storage written", "cmd.write_bytes", "and %s read",
            amount_of(page, "cmd.read_bytes").text);
}

static void print_count(const struct page *page, const char *name, const char *part,
                        const char *part_label)
{
    const struct figure *figure = figure_of(page, name);
    if (!figure)
        return;
    char label[METER_NAME_SIZE];
    text_copy(label, sizeof label, meter_quantity(name));
    for (char *gap = label; (gap = strchr(gap, '_'));)
        *gap = ' ';

    const char *note = figure->record.note;
    if (part && figure_of(page, part))
        ROW(page, label, name, "%s %s%s%s", amount_of(page, part).text, part_label,
            *note ? "; " : "", note);
    else
        ROW(page, label, name, "%s", note);
}

static void print_counts(const struct page *page)
{
    const struct figures *figures = &page->report->figures;
    print_count(page, "cmd.context_switches", "cmd.involuntary_switches", "involuntary");
    print_count(page, "cmd.page_faults", "cmd.major_faults", "major");
    print_count(page, "cmd.cycles", NULL, NULL);
    print_count(page, "cmd.instructions", "cmd.instructions_per_cycle", "per cycle");
    for (size_t i = 0; i < figures->count; i++) {
        const char *name = figures->items[i].record.name;
        if (starts_with(name, "cmd.") && !has_word(SHOWN_APART, meter_quantity(name)))
            print_count(page, name, NULL, NULL);
    }
    if (value_of(page, "cmd.counted_pct") < 99.5)
        ROW(page, "least counted", "cmd.counted_pct", "events took turns; counts are scaled up");
}

/* Missing, and not worth a line of its own. */
static bool is_missing_in_passing(const struct run_report *report, const char *name)
{
    for (size_t i = 0; i < report->missing_count; i++)
        if (strcmp(report->missing[i].name, name) == 0)
            return !report->missing[i].asked_for;
    return false;
}

/* Neighbours in the list that have the same reason share a paragraph. */
static void print_not_counted(const struct page *page)
{
    const struct missing *missing = page->report->missing;
    size_t count = page->report->missing_count;
    char names[REMARK_SIZE] = "";
    for (size_t i = 0; i < count; i++) {
        if (!missing[i].asked_for)
            continue;
        ADD_ITEM(names, "%s", meter_quantity(missing[i].name));
        if (i + 1 < count && missing[i + 1].asked_for &&
            strlen(names) < REMARK_SIZE - METER_NAME_SIZE - 2 &&
            strcmp(missing[i].reason, missing[i + 1].reason) == 0)
            continue;
        char *line = text_new("%s: %s", names, missing[i].reason);
        print_paragraph(page->stream, 2, SGR_WARNING, "not counted:", line);
        free(line);
        *names = '\0';
    }
}

static void print_missing(const struct page *page)
{
    static const struct {
        const char *name, *words;
        const char *estimate; /* whose row says that nothing measured it */
    } sensors[] = {
        {"system.clock_mhz", "the real clock", ""},
        {"system.energy_j", "energy", "cmd.wall_energy_estimate_j"},
        {"system.temp_c", "temperature", ""},
        {"cmd.cycles", "hardware counters", ""},
    };
    char text[REMARK_SIZE] = "";
    for (size_t i = 0; i < LENGTH(sensors); i++)
        if (is_missing_in_passing(page->report, sensors[i].name) &&
            !figure_of(page, sensors[i].estimate))
            ADD_ITEM(text, "%s", sensors[i].words);
    if (*text) {
        text_format(text + strlen(text), sizeof text - strlen(text), " ('prony info' says why)");
        print_paragraph(page->stream, 2, SGR_DIM, "not measured:", text);
    }

    print_not_counted(page);
}

static void print_heading(const struct page *page, const char *subject)
{
    const struct run_report *report = page->report;
    print_styled(page->stream, SGR_BOLD, "\n%s", subject);
    if (report->runs > 1)
        fprintf(page->stream, "  (mean of %zu runs)", report->runs);
    if (report->ending.signal)
        fprintf(page->stream, "  (ended by a signal: %s)", strsignal(report->ending.signal));
    else if (report->ending.exit_code)
        fprintf(page->stream, "  (exit status %d)", report->ending.exit_code);
    fputs("\n\n", page->stream);
}

void run_report_print(FILE *stream, const char *subject, const struct run_report *report)
{
    struct text_table table = report_table(stream);
    struct page page = {stream, report, &table};
    print_heading(&page, subject);
    print_time(&page);
    add_clock_row(&table, report);
    add_energy_rows(&table, &report->figures);
    ROW(&page, "temperature", "system.temp_c", "peak");
    print_memory(&page);
    print_storage(&page);
    print_counts(&page);
    table_print(&table);
    if (report->regions) {
        char *regions = must(results_table(report->regions, "  "));
        fprintf(stream, "\n%s", regions);
        free(regions);
    }

    fputc('\n', stream);
    print_slowdown(stream, report);
    print_missing(&page);
    for (size_t i = 0; i < DISTURBANCES; i++)
        if (report->warnings[i])
            print_warning(stream, 2, report->warnings[i]);
}
