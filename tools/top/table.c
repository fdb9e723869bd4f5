/* A row for each package, and for each core or CPU. */
#include "base/text.h"
#include "top/metric_style.h"
#include "top/screen.h"
#include "util/alloc.h"

#include <stdlib.h>

enum { NAME_WIDTH = 17, BASE_WIDTH = 8, GAP = 2, MIN_SPARKLINE_WIDTH = 4 };

static const struct {
    const char *heading;
    int width;
} columns[] = {
    [METRIC_BUSY] = {"BUSY%", 6},  [METRIC_CLOCK] = {"MHz", 7},     [METRIC_STEAL] = {"STEAL%", 7},
    [METRIC_TEMP] = {"TEMP C", 7}, [METRIC_POWER] = {"POWER W", 8}, [METRIC_CORE] = {"SHARED%", 8},
};

static bool clock_is_probed(const struct topology_tree *tree)
{
    return tree->items->metrics[METRIC_CLOCK].quality == PRONY_PROBED;
}

static int width_of(const struct topology_tree *tree, enum top_metric metric)
{
    return columns[metric].width + (metric == METRIC_CLOCK && clock_is_probed(tree) ? 5 : 0);
}

static int sparkline_width(const struct top_screen *screen, int column)
{
    int width = screen->size.columns - column - GAP;
    return width < MIN_SPARKLINE_WIDTH ? 0 : width < HISTORY_LENGTH ? width : HISTORY_LENGTH;
}

static void draw_heading(const struct top_screen *screen)
{
    static const char *const subjects[] = {"CORE    CPU", "CORE", "PACKAGE"};
    const struct topology_tree *tree = &screen->tree;
    int row = screen->body_top - 1;
    int column =
        terminal_put(row, 0, STYLE_HEADER, "%s%-*s", screen->layout == LAYOUT_PACKAGES ? "" : " ",
                     NAME_WIDTH - (screen->layout != LAYOUT_PACKAGES), subjects[screen->layout]);
    for (enum top_metric metric = 0; metric < LENGTH(columns); metric++) {
        bool probed = metric == METRIC_CLOCK && clock_is_probed(tree);
        if (tree_has_metric(tree, metric))
            column = terminal_put(row, column, STYLE_HEADER, "%*s", width_of(tree, metric),
                                  probed ? "PROBED MHz" : columns[metric].heading);
        if (metric == METRIC_CLOCK)
            column = terminal_put(row, column, STYLE_HEADER, "%*s", BASE_WIDTH, "OF BASE");
    }
    int width = sparkline_width(screen, column);
    terminal_put(row, column, STYLE_HEADER, "%*s", screen->size.columns - column, "");
    if (width > 0)
        terminal_put(row, column + GAP, STYLE_HEADER, "%s, %g s", metric_name(screen->metric),
                     seconds_of(width * screen->interval_ns));
}

static void draw_name(const struct top_screen *screen, const struct topology_node *node, int row)
{
    const struct topology_node *core = node->scope.kind == SCOPE_CPU ? node->parent : node;
    if (node->scope.kind == SCOPE_PACKAGE)
        terminal_put(row, 0, STYLE_BOLD, "package%u", node->scope.index);
    else if (node <= core + 1 || screen->sorted || row == screen->body_top)
        terminal_put(row, 1, node == core ? STYLE_PLAIN : STYLE_DIM, "core%u", core->scope.index);
    if (node != core)
        terminal_put(row, 9, STYLE_PLAIN, "cpu%u", node->scope.index);
}

static void draw_row(const struct top_screen *screen, const struct topology_node *node, int row)
{
    const struct topology_tree *tree = &screen->tree;
    int column = NAME_WIDTH;
    draw_name(screen, node, row);
    for (enum top_metric metric = 0; metric < LENGTH(columns); metric++) {
        const struct metric_history *history = &sensor_node(tree, node, metric)->metrics[metric];
        enum text_style style = metric_text_style(node, metric, history->value);
        if (style == STYLE_PLAIN && node->scope.kind == SCOPE_PACKAGE)
            style = STYLE_BOLD;
        if (tree_has_metric(tree, metric))
            column = terminal_put(row, column, style, "%*s", width_of(tree, metric),
                                  metric_number(history, metric).text);
        if (metric != METRIC_CLOCK)
            continue;
        double share = 100 * history->value / node->base_mhz;
        column = isnan(share) ? terminal_put(row, column, STYLE_DIM, "%*s", BASE_WIDTH, "-")
                              : terminal_put(row, column, style, "%*.0f%%", BASE_WIDTH - 1, share);
    }
    draw_sparkline(tree, sensor_node(tree, node, screen->metric), screen->metric, row, column + GAP,
                   sparkline_width(screen, column));
}

/* The highest first, and the unknown last. */
static int compare_rows(const void *a, const void *b, void *context)
{
    const struct top_screen *screen = context;
    const struct topology_node *nodes[] = {*(const struct topology_node *const *)a,
                                           *(const struct topology_node *const *)b};
    double values[LENGTH(nodes)];
    for (size_t i = 0; i < LENGTH(nodes); i++)
        values[i] = fmax(
            sensor_node(&screen->tree, nodes[i], screen->metric)->metrics[screen->metric].value,
            -INFINITY);
    if (values[0] != values[1])
        return values[0] > values[1] ? -1 : 1;
    return nodes[0] < nodes[1] ? -1 : 1;
}

void draw_table(struct top_screen *screen)
{
    static const enum scope_kind kinds[] = {SCOPE_CPU, SCOPE_CORE, SCOPE_PACKAGE};
    const struct topology_tree *tree = &screen->tree;
    const struct topology_node **rows = must(calloc(tree->count, sizeof *rows));
    int count = 0;
    for (const struct topology_node *node = tree->items; node < tree->items + tree->count; node++)
        if (node->scope.kind == kinds[screen->layout] ||
            (node->scope.kind == SCOPE_PACKAGE && !screen->sorted))
            rows[count++] = node;
    if (screen->sorted)
        qsort_r(rows, (size_t)count, sizeof *rows, compare_rows, screen);

    set_body_length(screen, count);
    draw_heading(screen);
    for (int i = 0; i < screen->body_rows && screen->scroll + i < count; i++)
        draw_row(screen, rows[screen->scroll + i], screen->body_top + i);
    free(rows);
}
