#include "top/metric_style.h"

#include "base/array.h"
#include "base/text.h"
#include "measure/thresholds.h"

/* A busy CPU below this share of its base clock is shown as throttled. */
#define SLOW_SHARE   0.95
#define MIN_BUSY_PCT 50

/* Bars below this share of the range are dimmed, since the shortest bar covers many values. */
#define DIM_SHARE 0.02

static const struct {
    const char *name, *unit;
    int decimals;
    struct bar_range range; /* a high of 0 scales to the peak */
    double warning, critical;
} metric_styles[METRIC_COUNT] = {
    [METRIC_BUSY] = {"busy", "%", 1, {0, 100}, INFINITY, INFINITY},
    [METRIC_CLOCK] = {"clock", "MHz", 0, {0, 0}, INFINITY, INFINITY},
    [METRIC_STEAL] = {"steal", "%", 1, {0, 25}, 100 * STEAL_SHARE, 400 * STEAL_SHARE},
    [METRIC_TEMP] = {"temp", "C", 0, {20, 100}, 80, 95},
    [METRIC_POWER] = {"power", "W", 1, {0, 0}, INFINITY, INFINITY},
    [METRIC_CORE] = {"core", "%", 1, {0, 100}, SHARED_CORE_PCT, INFINITY},
    [METRIC_CACHE] = {"cache", "%", 1, {0, 100}, INFINITY, INFINITY},
    [METRIC_CONTENTION] = {"latency", "%", 1, {0, 50}, CONTENDED_PCT, 2 * CONTENDED_PCT},
};

const char *metric_name(enum top_metric metric)
{
    return metric_styles[metric].name;
}

const char *metric_unit(enum top_metric metric)
{
    return metric_styles[metric].unit;
}

struct value_text metric_number(const struct metric_history *history, enum top_metric metric)
{
    struct value_text amount = {"-"};
    if (!isnan(history->value))
        text_format(amount.text, sizeof amount.text, "%s%.*f",
                    history->quality == PRONY_ESTIMATED ? "~" : "", metric_styles[metric].decimals,
                    history->value);
    return amount;
}

enum text_style metric_text_style(const struct topology_node *node, enum top_metric metric,
                                  double value)
{
    if (isnan(value))
        return STYLE_DIM;
    if (metric == METRIC_CLOCK && value < SLOW_SHARE * node->base_mhz &&
        node->metrics[METRIC_BUSY].value >= MIN_BUSY_PCT)
        return STYLE_WARNING;
    return value >= metric_styles[metric].critical  ? STYLE_CRITICAL
           : value >= metric_styles[metric].warning ? STYLE_WARNING
                                                    : STYLE_PLAIN;
}

struct bar_range metric_range(const struct topology_tree *tree, enum scope_kind kind,
                              enum top_metric metric)
{
    struct bar_range range = metric_styles[metric].range;
    if (range.high == 0)
        range.high = fmax(tree->peaks[metric == METRIC_CLOCK ? SCOPE_CPU : kind][metric], 1);
    return range;
}

void draw_bar(int row, int column, enum text_style style, double value, struct bar_range range)
{
    /* No full block: those of neighbouring rows would run together. */
    static const char *const blocks[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇"};
    static const char *const ascii[] = {"_", ".", ":", "-", "=", "*", "#"};
    const size_t tallest = LENGTH(blocks) - 1;
    if (isnan(value))
        return;
    double share = fmin(fmax((value - range.low) / (range.high - range.low), 0), 1);
    if (style == STYLE_PLAIN)
        style = share < DIM_SHARE ? STYLE_DIM : STYLE_OK;
    terminal_put(row, column, style, "%s",
                 (terminal_has_utf8() ? blocks : ascii)[lround(share * (double)tallest)]);
}

void draw_sparkline(const struct topology_tree *tree, const struct topology_node *node,
                    enum top_metric metric, int row, int column, int width)
{
    struct bar_range range = metric_range(tree, node->scope.kind, metric);
    for (int age = 0; age < width; age++) {
        double value = history_at(tree, &node->metrics[metric], (size_t)age);
        draw_bar(row, column + width - 1 - age,
                 metric == METRIC_CLOCK ? STYLE_PLAIN : metric_text_style(node, metric, value),
                 value, range);
    }
}
