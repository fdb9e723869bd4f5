#include "stat/slowdown_text.h"

#include "base/text.h"
#include "client/slowdown.h"
#include "output/notice.h"
#include "output/table.h"

/* Less than these is within the probes' own noise. */
#define LEAST_SLOWDOWN_PCT   3.0
#define LEAST_CONTENTION_PCT 5.0

/* A run that spent less of its time on a CPU was not slowed by as much as its CPU time was. */
#define CPU_BOUND_SHARE 0.9

void add_adjusted_cpu_row(struct text_table *table, const struct run_report *report)
{
    const struct figure *adjusted = figures_find(&report->figures, "cmd.adjusted_cpu_estimate_s");
    table_add_figure(table, "adjusted CPU time", adjusted, "%s; on a quiet machine",
                     format_range(adjusted).text);
}

void add_clock_row(struct text_table *table, const struct run_report *report)
{
    const struct figures *figures = &report->figures;
    const struct figure *clock = figures_find(figures, "cmd.clock_mhz");
    if (!clock && !(clock = figures_find(figures, "system.clock_mhz")))
        return;

    const struct figure *base = figures_find(figures, "system.base_mhz");
    const char *origin =
        *clock->record.note ? clock->record.note : quality_name(clock->record.quality);
    if (base && base->value > 0)
        table_add_figure(table, "real clock", clock, "%.0f%% of the %s base (%s)",
                         100 * clock->value / base->value, format_figure(base).text, origin);
    else
        table_add_figure(table, "real clock", clock, "%s", origin);
}

void add_memory_latency_row(struct text_table *table, const struct run_report *report)
{
    const struct figure *latency = figures_find(&report->figures, "system.mem_latency_ns");
    double contention_pct = figures_value(&report->figures, "system.mem_contention_pct");
    double slowdown_pct = figures_value(&report->figures, "cmd.memory_slowdown_estimate_pct");
    if (contention_pct >= LEAST_CONTENTION_PCT)
        table_add_figure(table, "memory latency", latency, "%.0f%% is contention (probed)",
                         contention_pct);
    else
        table_add_figure(table, "memory latency", latency, "%s contention (probed)",
                         slowdown_pct >= 0.5 ? "slight" : "no");
}

/* Lists them from the largest down, as in "shared core 19%, cache 4%". */
static void format_causes(const struct figures *figures, char *text, size_t size)
{
    double pcts[SLOWDOWN_CAUSES];
    for (enum slowdown_cause cause = 0; cause < SLOWDOWN_CAUSES; cause++) {
        char name[METER_NAME_SIZE];
        text_format(name, sizeof name, "cmd.%s_slowdown_estimate_pct", slowdown_cause_name(cause));
        pcts[cause] = round(figures_value(figures, name));
    }
    for (size_t length = 0;; length = strlen(text)) {
        enum slowdown_cause largest = 0;
        for (enum slowdown_cause cause = 1; cause < SLOWDOWN_CAUSES; cause++)
            largest = pcts[cause] > pcts[largest] ? cause : largest;
        if (!(pcts[largest] > 0))
            return;
        text_format(text + length, size - length, "%s%s%s %.0f%%", length ? ", " : "",
                    largest == CAUSE_CORE ? "shared " : "", slowdown_cause_name(largest),
                    pcts[largest]);
        pcts[largest] = 0;
    }
}

void print_slowdown(FILE *stream, const struct run_report *report)
{
    const struct figures *figures = &report->figures;
    double pct = figures_value(figures, "cmd.slowdown_estimate_pct");
    if (isnan(pct))
        return;

    char causes[128] = "", text[256] = "about as fast as on a quiet machine";
    bool is_cpu_bound = figures_value(figures, "cmd.cpu_s") >=
                        CPU_BOUND_SHARE * figures_value(figures, "cmd.wall_s");
    format_causes(figures, causes, sizeof causes);
    if (pct >= LEAST_SLOWDOWN_PCT)
        text_format(text, sizeof text, "about %.0f%% slower than on a quiet machine: %s", pct,
                    causes);
    print_paragraph(stream, 2, NULL, is_cpu_bound ? "ran" : "on a CPU, ran", text);
}
