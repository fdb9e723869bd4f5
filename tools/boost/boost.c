#include "boost/boost.h"

#include "base/sysroot.h"
#include "base/text.h"
#include "machine/base_clock.h"
#include "machine/turbo.h"

struct boost {
    struct interval_rows rows;
    const struct cpu *cpu;
    double base_mhz; /* NAN where it is unknown */
    const struct meter_summary *clock, *cycles, *time, *busy;
};

static const struct table_column columns[] = {
    {"TIME", ALIGN_LEFT, 8},  {"C0_MCYC", ALIGN_RIGHT, 14}, {"C0_ACYC", ALIGN_RIGHT, 14},
    {"UTIL", ALIGN_RIGHT, 6}, {"RATIO", ALIGN_RIGHT, 6},    {"MHz", ALIGN_RIGHT, 6}};

struct row {
    double base_cycles, cycles, util_pct, ratio_pct, mhz;
};

/* MPERF counts exactly the time out of idle. For the other sources /proc/stat tells it better. */
static double util_pct(const struct boost *boost)
{
    const struct meter_summary *time = boost->time;
    if (!time || !has_word("msr perf-aperf", time->record->source))
        return summary_value(boost->busy);

    double pct = 100 * summary_value(time) / summary_seconds(time);
    return pct > 100 ? 100 : pct;
}

static struct row take_row(const struct boost *boost)
{
    double mhz = summary_value(boost->clock);
    return (struct row){
        .base_cycles = round(summary_value(boost->time) * boost->base_mhz * 1e6),
        .cycles = summary_value(boost->cycles),
        .util_pct = util_pct(boost),
        .ratio_pct = 100 * mhz / boost->base_mhz,
        .mhz = mhz,
    };
}

/* From the slowest up, each with the most cores that may be active at it. */
static void print_steps(FILE *stream, const char *label, const struct turbo *turbo, double factor,
                        const char *suffix)
{
    fprintf(stream, "%s :", label);
    const char *separator = " ";
    for (size_t i = turbo->step_count; i-- > 0;) {
        if (!turbo_step_is_last_of_its_clock(turbo, i))
            continue;
        fprintf(stream, "%s%.0f%s (%u active)", separator, turbo->steps[i].mhz * factor, suffix,
                turbo->steps[i].active_cores);
        separator = ", ";
    }
    fputc('\n', stream);
}

static void print_heading(FILE *stream, const struct boost *boost, const struct machine *machine)
{
    struct turbo turbo = turbo_of(machine, boost->cpu);
    fprintf(stream, "Base CPU MHz : %s\n", format_fixed(boost->base_mhz, 0, "").text);
    if (turbo.state != TURBO_UNKNOWN)
        fprintf(stream, "Turbo        : %s\n", turbo.state == TURBO_ON ? "on" : "off");
    if (turbo.step_count > 0)
        print_steps(stream, "Turbo MHz(s)", &turbo, 1, "");
    if (turbo.step_count > 0 && !isnan(boost->base_mhz))
        print_steps(stream, "Turbo Ratios", &turbo, 100 / boost->base_mhz, "%");

    const struct meter_record *clock = boost->clock->record;
    fprintf(stream, "Clock source : %s (%s%s%s)\n", clock->source,
            clock->quality == PRONY_PROBED
                ? "probed by timing instructions; cycles are busy time x clock"
                : quality_name(clock->quality),
            *clock->note ? "; " : "", clock->note);
    double seconds = seconds_of(boost->rows.interval_ns);
    fprintf(stream, "CPU %u summary every %g second%s...\n\n", boost->cpu->id, seconds,
            seconds == 1 ? "" : "s");
    struct text_table table = script_table(stream, columns, LENGTH(columns));
    table_print_headings(&table);
}

static void print_row(FILE *stream, struct row row)
{
    char text[16];
    struct tm local;
    strftime(text, sizeof text, "%H:%M:%S", localtime_r(&(time_t){time(NULL)}, &local));
    struct text_table table = script_table(stream, columns, LENGTH(columns));
    TABLE_ADD_ROW(&table, text, format_fixed(row.base_cycles, 0, "").text,
                  format_fixed(row.cycles, 0, "").text, format_fixed(row.util_pct, 0, "%").text,
                  format_fixed(row.ratio_pct, 0, "%").text, format_fixed(row.mhz, 0, "").text);
}

static json_t *row_to_json(const struct boost *boost, struct row row)
{
    const struct meter_record *clock = boost->clock->record;
    return json_pack("{s:i, s:o, s:o, s:o, s:o, s:o, s:o, s:s, s:s}", "cpu", (int)boost->cpu->id,
                     "base_mhz", json_quantity(boost->base_mhz), "base_cycles",
                     json_quantity(row.base_cycles), "cycles", json_quantity(row.cycles),
                     "busy_pct", json_quantity(row.util_pct), "ratio_pct",
                     json_quantity(row.ratio_pct), "clock_mhz", json_quantity(row.mhz), "source",
                     clock->source, "quality", quality_name(clock->quality));
}

static int print_rows(FILE *stream, struct boost *boost, uint64_t count, bool json)
{
    bool any = false;
    for (uint64_t done = 0; (count == 0 || done < count) && fflush(stream) == 0; done++) {
        interval_rows_advance(&boost->rows);
        struct row row = take_row(boost);
        any |= !isnan(row.mhz);
        if (json)
            print_json_row(stream, row_to_json(boost, row));
        else
            print_row(stream, row);
    }
    if (fflush(stream) != 0 || ferror(stream) || any)
        return 0;
    return interval_rows_explain(&boost->rows, SCOPE(CPU, boost->cpu->id), "clock_mhz", "clock");
}

int show_boost(FILE *stream, const struct machine *machine, const struct cpu *cpu,
               struct row_schedule schedule, bool json)
{
    struct scope scope = SCOPE(CPU, cpu->id);
    char clock[METER_NAME_SIZE], busy[METER_NAME_SIZE];
    meter_name(clock, scope, "clock_mhz");
    meter_name(busy, scope, "busy_pct");
    const char *globs[] = {clock, busy, NULL};

    double base_mhz = base_clock_mhz(machine, cpu);
    struct boost boost = {.cpu = cpu, .base_mhz = base_mhz > 0 ? base_mhz : NAN};
    int status = interval_rows_open(&boost.rows, machine, globs, schedule.interval_ns);
    if (status < 0)
        return status;
    boost.clock = interval_rows_find(&boost.rows, scope, "clock_mhz");
    boost.cycles = interval_rows_find(&boost.rows, scope, "clock_cycles");
    boost.time = interval_rows_find(&boost.rows, scope, "clock_time_s");
    boost.busy = interval_rows_find(&boost.rows, scope, "busy_pct");

    if (boost.clock) {
        if (!json)
            print_heading(stream, &boost, machine);
        status = print_rows(stream, &boost, schedule.count, json);
    } else if (cpu->allowed || !sysroot_is_live()) {
        status = interval_rows_explain(&boost.rows, scope, "clock_mhz", "clock");
    } else {
        status = fail(-EPERM,
                      "no clock: CPU %u can only be probed, and we may not run there; "
                      "widen the cpuset, or try 'taskset -c %u prony boost'",
                      cpu->id, cpu->id);
    }
    interval_rows_close(&boost.rows);
    return status;
}
