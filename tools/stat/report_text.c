#include "stat/report_text.h"

#include "base/text.h"
#include "output/notice.h"
#include "region/table.h"
#include "util/alloc.h"

#include <stdlib.h>

enum { LABEL_WIDTH = 17, VALUE_WIDTH = 15, REMARK_SIZE = 256 };

/* Every other cmd.* figure is an event that the user named, and gets a row of its own. */
#define SHOWN_APART                                                                                \
    "wall_s cpu_s user_s system_s peak_rss_bytes context_switches involuntary_switches "           \
    "page_faults major_faults cycles instructions instructions_per_cycle clock_mhz counted_pct "   \
    "task_clock_ns energy_estimate_j wall_energy_estimate_j"

struct page {
    FILE *stream;
    const struct palette *colours;
    const struct run_report *report;
};

static const struct figure *figure_of(const struct page *page, const char *name)
{
    return figures_find(&page->report->figures, name);
}

static double value_of(const struct page *page, const char *name)
{
    return figures_value(&page->report->figures, name);
}

static struct amount amount_of(const struct page *page, const char *name)
{
    const struct figure *figure = figure_of(page, name);
    return figure ? figure_amount(figure) : format_amount(NAN, "");
}

/* Prints nothing for a missing figure. */
static void row(const struct page *page, const char *label, const char *name, const char *remark)
{
    const struct figure *figure = figure_of(page, name);
    if (!figure)
        return;
    FILE *stream = page->stream;
    int column = fprintf(stream, "  %-*s ", LABEL_WIDTH, label);
    fputs(page->colours->bold, stream);
    column += fprintf(stream, "%*s", VALUE_WIDTH, figure_amount(figure).text);
    fputs(page->colours->reset, stream);

    char spread[16] = "";
    if (figure->deviation > 0 && figure->value > 0)
        text_format(spread, sizeof spread, "+-%.1f%%", 100 * figure->deviation / figure->value);
    if (page->report->runs > 1 && (*spread || *remark))
        column += fprintf(stream, " %-*s", *remark ? 8 : 0, spread);
    if (*remark)
        column += fprintf(stream, "  ");
    print_wrapped(stream, (size_t)column, remark);
}

static void print_time(const struct page *page)
{
    char remark[REMARK_SIZE];
    row(page, "wall time", "cmd.wall_s", "");
    text_format(remark, sizeof remark, "%s user, %s system; %.2f CPUs",
                amount_of(page, "cmd.user_s").text, amount_of(page, "cmd.system_s").text,
                value_of(page, "cmd.cpu_s") / value_of(page, "cmd.wall_s"));
    const struct figure *user = figure_of(page, "cmd.user_s");
    if (user && *user->record.note) {
        double unwaited_s =
            value_of(page, "cmd.cpu_s") - user->value - value_of(page, "cmd.system_s");
        text_format(remark + strlen(remark), sizeof remark - strlen(remark), "; %s not waited for",
                    format_amount(unwaited_s, "s").text);
    }
    row(page, "CPU time", "cmd.cpu_s", remark);
}

static void print_clock(const struct page *page)
{
    const char *name = figure_of(page, "cmd.clock_mhz") ? "cmd.clock_mhz" : "system.clock_mhz";
    const struct figure *clock = figure_of(page, name);
    if (!clock)
        return;

    char against[64] = "", remark[REMARK_SIZE];
    double base_mhz = value_of(page, "system.base_mhz");
    if (base_mhz > 0)
        text_format(against, sizeof against, "%.0f%% of the %s base; ",
                    100 * clock->value / base_mhz, amount_of(page, "system.base_mhz").text);
    text_format(remark, sizeof remark, "%s%s", against,
                *clock->record.note ? clock->record.note : quality_name(clock->record.quality));
    row(page, "real clock", name, remark);
}

static void print_estimate(const struct page *page, const char *label, const char *name,
                           const char *covers)
{
    const struct figure *figure = figure_of(page, name);
    char remark[REMARK_SIZE];
    if (!figure)
        return;
    text_format(remark, sizeof remark, "%s to %s; %s", format_amount(figure->low, "J").text,
                format_amount(figure->high, "J").text, covers);
    row(page, label, name, remark);
}

static void print_energy(const struct page *page)
{
    char remark[REMARK_SIZE];
    text_format(remark, sizeof remark, "%s; all packages%s", amount_of(page, "system.power_w").text,
                figure_of(page, "system.dram_energy_j") ? " and their DRAM" : "");
    row(page, "system energy", "system.energy_j", remark);
    text_format(remark, sizeof remark, "%s; the whole platform",
                amount_of(page, "system.platform_power_w").text);
    row(page, "platform energy", "system.platform_energy_j", remark);
    print_estimate(page, "its energy", "cmd.energy_estimate_j", "by its share of the busy time");
    print_estimate(page, "energy", "cmd.wall_energy_estimate_j",
                   "its part of the wall power, by model");
    row(page, "temperature", "system.temp_c", "peak");
}

static void print_memory(const struct page *page)
{
    char remark[REMARK_SIZE];
    const struct figure *peak = figure_of(page, "cmd.peak_rss_bytes");
    row(page, "peak memory", "cmd.peak_rss_bytes", peak ? peak->record.note : "");
    text_format(remark, sizeof remark, "%.0f%% of it waiting; probed",
                value_of(page, "system.mem_contention_pct"));
    row(page, "memory latency", "system.mem_latency_ns", remark);
    row(page, "memory read", "system.mem_read_bytes", "by the whole system");
    row(page, "memory written", "system.mem_write_bytes", "by the whole system");
    if (!figure_of(page, "system.mem_read_bytes"))
        row(page, "memory traffic", "system.mem_bytes", "by the whole system");
}

static void print_count(const struct page *page, const char *name, const char *part,
                        const char *part_label)
{
    const struct figure *figure = figure_of(page, name);
    if (!figure)
        return;
    char label[METER_NAME_SIZE], remark[REMARK_SIZE];
    text_copy(label, sizeof label, meter_quantity(name));
    for (char *gap = label; (gap = strchr(gap, '_'));)
        *gap = ' ';

    const char *note = figure->record.note;
    if (part && figure_of(page, part))
        text_format(remark, sizeof remark, "%s %s%s%s", amount_of(page, part).text, part_label,
                    *note ? "; " : "", note);
    else
        text_copy(remark, sizeof remark, note);
    row(page, label, name, remark);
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
        row(page, "least counted", "cmd.counted_pct", "events took turns; counts are scaled up");
}

/* Missing, and not worth a line of its own. */
static bool is_missing_in_passing(const struct run_report *report, const char *name)
{
    for (size_t i = 0; i < report->missing_count; i++)
        if (strcmp(report->missing[i].name, name) == 0)
            return !report->missing[i].asked_for;
    return false;
}

static void print_missing(const struct page *page)
{
    static const struct {
        const char *name, *words;
    } sensors[] = {
        {"system.clock_mhz", "the real clock"},
        {"system.energy_j", "energy"},
        {"system.temp_c", "temperature"},
        {"cmd.cycles", "hardware counters"},
    };
    char text[REMARK_SIZE] = "";
    for (size_t i = 0; i < LENGTH(sensors); i++)
        if (is_missing_in_passing(page->report, sensors[i].name))
            text_format(text + strlen(text), sizeof text - strlen(text), "%s%s", *text ? ", " : "",
                        sensors[i].words);
    if (*text) {
        text_format(text + strlen(text), sizeof text - strlen(text), " ('prony info' says why)");
        print_paragraph(page->stream, 2, page->colours->dim, "not measured:", text);
    }

    for (const struct missing *missing = page->report->missing;
         missing < page->report->missing + page->report->missing_count; missing++) {
        if (missing->asked_for) {
            char *line = text_new("%s: %s", meter_quantity(missing->name), missing->reason);
            print_paragraph(page->stream, 2, page->colours->warning, "not counted:", line);
            free(line);
        }
    }
}

static void print_heading(const struct page *page, const char *subject)
{
    const struct run_report *report = page->report;
    fprintf(page->stream, "\n%s", page->colours->bold);
    print_sanitized(page->stream, subject);
    fputs(page->colours->reset, page->stream);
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
    struct page page = {stream, palette_for(stream), report};
    print_heading(&page, subject);
    print_time(&page);
    print_clock(&page);
    print_energy(&page);
    print_memory(&page);
    print_counts(&page);
    if (report->regions) {
        char *table = must(results_table(report->regions, "  "));
        fprintf(stream, "\n%s", table);
        free(table);
    }

    fputc('\n', stream);
    print_missing(&page);
    for (size_t i = 0; i < DISTURBANCES; i++)
        if (report->warnings[i])
            print_warning(stream, 2, report->warnings[i]);
}
