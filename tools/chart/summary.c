#include "chart/summary.h"

#include "base/text.h"
#include "client/energy.h"
#include "output/format.h"
#include "recording/units.h"
#include "util/alloc.h"

enum summary_rule { RULE_MEAN, RULE_PEAK, RULE_SUM, RULE_INTEGRAL };

static const char *const rule_names[] = {"mean", "peak", "sum", "integral"};
static const char *const energy_labels[ENERGY_KINDS] = {"system", "platform", "wall, by model"};

/* The meters of one figure. */
struct selection {
    const struct time_series **series;
    size_t count;
    const char *label;
};

/* Adds the meters that match, and returns whether there were any. */
static bool select_matching(struct selection *selection, const struct timeline *timeline,
                            const char *glob, const char *label)
{
    size_t before = selection->count;
    for (size_t i = 0; i < timeline->track_count; i++) {
        const struct time_series *series = &timeline->tracks[i].series;
        if (series->count && matches_globs((const char *[]){glob, NULL}, series->record.name))
            *PUSH(selection->series, selection->count) = series;
    }
    if (before == 0 && selection->count > 0)
        selection->label = label;
    return selection->count > before;
}

/* The whole machine's meter, or else that of each CPU. */
static struct selection select_machine(const struct timeline *timeline, const char *quantity)
{
    struct selection selection = {0};
    char *system = text_new("system.%s", quantity), *cpus = text_new("cpu[0-9]*.%s", quantity);
    if (!select_matching(&selection, timeline, system, ""))
        select_matching(&selection, timeline, cpus, "all CPUs");
    free(system);
    free(cpus);
    return selection;
}

/* A sensor that has never moved measures nothing. */
static bool is_working(const struct time_series *series)
{
    return series && series->totals.max > 0;
}

static bool has_energy(const void *timeline, const char *counter)
{
    for (const struct energy_meter *meter = energy_meters; meter < energy_meters + ENERGY_KINDS;
         meter++)
        if (strcmp(counter, meter->energy) == 0 &&
            is_working(timeline_find(timeline, meter->power)))
            return true;
    return is_working(timeline_find(timeline, counter));
}

/* As in the sampler, the machine's energy is that of its packages and their memory. */
static bool select_packages(struct selection *selection, const struct timeline *timeline)
{
    if (select_matching(selection, timeline, "package[0-9]*.energy_j", "packages")) {
        if (select_matching(selection, timeline, "package[0-9]*.dram_energy_j", ""))
            selection->label = "packages and DRAM";
    } else if (!select_matching(selection, timeline, "system.package_power_w", "packages")) {
        select_matching(selection, timeline, "package[0-9]*.power_w", "packages");
    }
    for (size_t i = 0; i < selection->count; i++)
        if (is_working(selection->series[i]))
            return true;
    selection->count = 0;
    return false;
}

enum power_rank { NOT_POWER, SETTING, COMPONENT, UNSPECIFIED, GPU, PACKAGE, WHOLE };

/* How much of the machine another program's column measures, as far as its name tells. */
static enum power_rank power_rank(const struct time_series *series)
{
    static const struct {
        const char *words;
        enum power_rank rank;
    } ranks[] = {
        {"limit cap tdp max min peak default target budget setpoint rated threshold pl range "
         "capacity",
         SETTING},
        {"core cores ia gt pp uncore dram ram memory mem soc agent fan phase reactive apparent",
         COMPONENT},
        {"package pkg processor cpu socket skt", PACKAGE},
        {"gpu graphics tbp", GPU},
        {"total system wall node platform psys all", WHOLE},
    };
    const struct meter_record *record = &series->record;
    if (strcmp(record->unit, record->kind == PRONY_COUNTER ? "J" : "W") != 0 || !series->count)
        return NOT_POWER;
    for (size_t i = 0; i < LENGTH(ranks); i++)
        if (name_has_word(record->name, ranks[i].words))
            return is_working(series) ? ranks[i].rank : SETTING;
    return is_working(series) ? UNSPECIFIED : COMPONENT;
}

/* A counter misses nothing between its samples, but one that moves only now and then is coarse. */
static int precision_of(const struct time_series *series)
{
    return series->record.kind != PRONY_COUNTER ? 0 : series->totals.min > 0 ? 1 : -1;
}

/* Whether two names are of one column in different series, or differ only in a device's number. */
static bool are_siblings(const char *a, const char *b, bool may_be_numbered)
{
    for (;; a++, b++) {
        a += may_be_numbered ? strspn(a, "0123456789") : 0;
        b += may_be_numbered ? strspn(b, "0123456789") : 0;
        if (*a != *b || !*a || *a == '{')
            return *a == *b;
    }
}

static bool are_simultaneous(const struct time_series *a, const struct time_series *b)
{
    return a->points[0].from_s <= b->points[b->count - 1].to_s &&
           b->points[0].from_s <= a->points[a->count - 1].to_s;
}

static void select_column(struct selection *selection, const struct timeline *timeline)
{
    const struct time_series *best = NULL;
    enum power_rank best_rank = SETTING;
    for (size_t i = 0; i < timeline->track_count; i++) {
        const struct time_series *series = &timeline->tracks[i].series;
        enum power_rank rank = power_rank(series);
        if (rank > best_rank ||
            (best && rank == best_rank && precision_of(series) > precision_of(best))) {
            best = series;
            best_rank = rank;
        }
    }
    for (size_t i = 0; best && i < timeline->track_count; i++) {
        const struct time_series *series = &timeline->tracks[i].series;
        if (power_rank(series) == best_rank && are_simultaneous(series, best) &&
            are_siblings(series->record.name, best->record.name,
                         best_rank == GPU || best_rank == PACKAGE))
            *PUSH(selection->series, selection->count) = series;
    }
    selection->label = "";
}

static struct selection select_power(const struct timeline *timeline)
{
    struct selection selection = {0};
    enum energy_kind kind = choose_energy(has_energy, timeline);
    const struct energy_meter *meter = &energy_meters[kind];
    const char *name =
        is_working(timeline_find(timeline, meter->energy)) ? meter->energy : meter->power;
    if ((kind == ENERGY_OF_PACKAGES || !select_packages(&selection, timeline)) &&
        !select_matching(&selection, timeline, name, energy_labels[kind]))
        select_column(&selection, timeline);
    return selection;
}

static double apply_rule(const struct selection *selection, enum summary_rule rule)
{
    struct weighted_mean mean = {0};
    double peak = -INFINITY, sum = 0, integral = 0;
    for (size_t i = 0; i < selection->count; i++) {
        const struct time_series *series = selection->series[i];
        weighted_mean_add(&mean, series_mean(series), series->totals.mean.weight);
        peak = fmax(peak, series->totals.max);
        sum += series_mean(series);
        integral += series->totals.covered_s > 0 ? series_integral(series) : NAN;
    }
    const double values[] = {weighted_mean_value(mean), peak, sum, integral};
    return values[rule];
}

/* Frees the selection. Returns the figure, or NULL if it has no value. */
static json_t *add_figure(json_t *summary, const char *name, struct selection selection,
                          enum summary_rule rule, const char *unit)
{
    double value = apply_rule(&selection, rule);
    if (selection.count > 0 && isfinite(value)) {
        json_t *meters = must(json_array());
        for (size_t i = 0; i < selection.count; i++)
            json_array_append_new(meters, json_text(selection.series[i]->record.name));
        json_object_set_new(summary, name,
                            json_pack("{so ss ss ss so}", "value", json_quantity(value), "unit",
                                      unit, "rule", rule_names[rule], "label", selection.label,
                                      "meters", meters));
    }
    free(selection.series);
    return json_object_get(summary, name);
}

static struct selection select_any(const struct timeline *timeline, const char *const *globs)
{
    struct selection selection = {0};
    while (*globs && !select_matching(&selection, timeline, *globs, ""))
        globs++;
    return selection;
}

#define SELECT_ANY(timeline, ...) select_any(timeline, (const char *[]){__VA_ARGS__, NULL})

static struct selection select_gpus(const struct timeline *timeline)
{
    return SELECT_ANY(timeline, "system.accelerator_energy_j", "gpu[0-9]*.energy_j");
}

/* A meter of the whole platform has counted the GPUs already, and an unlabelled column may have. */
static bool append_gpus(struct selection *selection, const struct timeline *timeline)
{
    if (!selection->count || !*selection->label ||
        selection->label == energy_labels[ENERGY_OF_PLATFORM])
        return false;
    struct selection gpus = select_gpus(timeline);
    for (size_t i = 0; i < gpus.count; i++)
        *PUSH(selection->series, selection->count) = gpus.series[i];
    free(gpus.series);
    return gpus.count > 0;
}

static void add_carbon(json_t *summary, const struct timeline *timeline)
{
    struct selection selection = select_power(timeline);
    char label[80];
    carbon_describe(&timeline->carbon, append_gpus(&selection, timeline), label, sizeof label);
    selection.label = label;

    double factor = carbon_grams_per_j(&timeline->carbon);
    struct estimate grams = {0};
    for (size_t i = 0; i < selection.count; i++) {
        const struct meter_record *record = &selection.series[i]->record;
        double own = factor * series_integral(selection.series[i]);
        grams.value += own;
        grams.low += record->high > 0 ? own * record->low : own;
        grams.high += record->high > 0 ? own * record->high : own;
    }
    json_t *figure = add_figure(summary, "carbon_estimate_g", selection, RULE_INTEGRAL, "g");
    json_object_update_new(figure, json_pack("{so so so sf}", "value", json_quantity(grams.value),
                                             "low", json_quantity(grams.low), "high",
                                             json_quantity(grams.high), "factor", factor));
}

json_t *summary_to_json(const struct timeline *timeline)
{
    json_t *summary = must(json_object());
    add_figure(summary, "busy_pct", select_machine(timeline, "busy_pct"), RULE_MEAN, "%");
    add_figure(summary, "clock_mhz", select_machine(timeline, "clock_mhz"), RULE_MEAN, "MHz");
    add_figure(summary, "peak_temp_c",
               SELECT_ANY(timeline, "system.temp_c", "package[0-9]*.temp_c", "system.core_temp_c"),
               RULE_PEAK, "C");
    add_figure(summary, "peak_core_temp_c", SELECT_ANY(timeline, "core[0-9]*.temp_c"), RULE_PEAK,
               "C");
    add_figure(summary, "power_w", select_power(timeline), RULE_SUM, "W");
    add_figure(summary, "energy_j", select_power(timeline), RULE_INTEGRAL, "J");
    add_figure(summary, "accelerator_energy_j", select_gpus(timeline), RULE_INTEGRAL, "J");
    if (timeline->carbon.pue > 0)
        add_carbon(summary, timeline);
    add_figure(summary, "mem_latency_ns", SELECT_ANY(timeline, "system.mem_latency_ns"), RULE_MEAN,
               "ns");
    return summary;
}

void summary_warn_of_gaps(struct timeline *timeline)
{
    /* In a recording, probes and applications pause as a matter of course. */
    struct selection selection = select_power(timeline);
    if (strcmp(timeline->metadata.format, "prony") != 0 && !selection.count)
        select_matching(&selection, timeline, "*", "");
    const struct time_series *worst = NULL;
    for (size_t i = 0; i < selection.count; i++)
        if (selection.series[i]->gaps.total_s > (worst ? worst->gaps.total_s : 0))
            worst = selection.series[i];
    free(selection.series);
    if (!worst)
        return;

    const struct series_gaps *gaps = &worst->gaps;
    const char *file = json_string_value(json_array_get(timeline->files, 0));
    json_append_printf(
        timeline->warnings, "%s: %s has %zu gap%s of %s%s from %.10g s to %.10g s; %s", file,
        worst->record.name, gaps->count, gaps->count > 1 ? "s" : "",
        format_value(gaps->total_s, "s").text, gaps->count > 1 ? " in all, the longest" : ",",
        gaps->longest_from_s, gaps->longest_to_s,
        worst->record.kind == PRONY_COUNTER
            ? "its mean leaves that out, and so does its total if it was reset"
            : "means and energy leave that out");
}
