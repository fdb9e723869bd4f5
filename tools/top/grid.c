/* Every CPU at once, in topology order: as numbers if they fit, or else as bars. */
#include "base/array.h"
#include "top/metric_style.h"
#include "top/screen.h"

enum { LABEL_WIDTH = 15, DIVIDER_WIDTH = 2 };

struct grid {
    const struct top_screen *screen;
    enum scope_kind kind; /* the finest scope that has the metric */
    int cell_width;       /* 1 for bars */
    int core_gap;
    int edge;   /* the column at which lines end */
    bool draws; /* or only counts lines */
    int line, column;
};

static enum scope_kind finest_kind(const struct topology_tree *tree, enum top_metric metric)
{
    if (metric < METRIC_TEMP || tree->peaks[SCOPE_CPU][metric] > 0)
        return SCOPE_CPU;
    return tree->peaks[SCOPE_CORE][metric] > 0 ? SCOPE_CORE : SCOPE_PACKAGE;
}

/* The screen's row for the current line, or -1 where that is not to be drawn. */
static int row_of(const struct grid *grid)
{
    const struct top_screen *screen = grid->screen;
    int row = grid->line - screen->scroll;
    return grid->draws && row >= 0 && row < screen->body_rows ? screen->body_top + row : -1;
}

/* The width of a node and all its descendants. */
static int width_of(const struct grid *grid, const struct topology_node *root)
{
    const struct topology_tree *tree = &grid->screen->tree;
    const struct topology_node *node = root;
    int width = 0;
    do
        width += node->scope.kind == grid->kind   ? grid->cell_width
                 : node->scope.kind == SCOPE_CORE ? grid->core_gap
                                                  : 0;
    while (++node < tree->items + tree->count && node->scope.kind > root->scope.kind);
    return width;
}

static void start_line(struct grid *grid, const struct topology_node *node)
{
    grid->line++;
    grid->column = LABEL_WIDTH;
    while (node->scope.kind > SCOPE_CORE)
        node = node->parent;
    const struct topology_node *core = node->scope.kind == SCOPE_CORE ? node : node + 1;
    if (row_of(grid) < 0)
        return;
    terminal_put(row_of(grid), 0, core == node ? STYLE_DIM : STYLE_BOLD, "pkg%u",
                 core->parent->scope.index);
    if (grid->kind != SCOPE_PACKAGE)
        terminal_put(row_of(grid), 7, STYLE_DIM, "core%u", core->scope.index);
}

static void draw_cell(const struct grid *grid, const struct topology_node *node)
{
    const struct top_screen *screen = grid->screen;
    const struct metric_history *history = &node->metrics[screen->metric];
    struct bar_range range = metric_range(&screen->tree, grid->kind, screen->metric);
    enum text_style style = metric_text_style(node, screen->metric, history->value);
    if (style == STYLE_PLAIN && grid->cell_width > 1 &&
        history->value >= (range.low + range.high) / 2)
        style = STYLE_OK;

    if (isnan(history->value))
        terminal_put(row_of(grid), grid->column, style, "%*s", grid->cell_width,
                     grid->cell_width == 1 && !terminal_has_utf8() ? "?" : "-");
    else if (grid->cell_width == 1)
        draw_bar(row_of(grid), grid->column, style, history->value, range);
    else
        terminal_put(row_of(grid), grid->column, style, "%*.0f", grid->cell_width, history->value);
}

/* Wraps like text: a package or core that would not fit starts a new line. Returns the number of
 * lines. */
static int lay_out(struct grid grid)
{
    const struct topology_tree *tree = &grid.screen->tree;
    grid.line = -1;
    for (const struct topology_node *node = tree->items + 1; node < tree->items + tree->count;
         node++) {
        if (node->scope.kind > grid.kind)
            continue;
        bool has_divider = node->scope.kind == SCOPE_PACKAGE && grid.kind != SCOPE_PACKAGE;
        int divider = has_divider ? DIVIDER_WIDTH : 0;
        if (grid.line < 0 || (grid.column > LABEL_WIDTH &&
                              grid.column + divider + width_of(&grid, node) > grid.edge)) {
            start_line(&grid, node);
        } else if (has_divider) {
            if (row_of(&grid) >= 0)
                terminal_put(row_of(&grid), grid.column + 1, STYLE_DIM, "|");
            grid.column += divider;
        }

        if (node->scope.kind == grid.kind && row_of(&grid) >= 0)
            draw_cell(&grid, node);
        if (node->scope.kind == grid.kind)
            grid.column += grid.cell_width;
        else if (node->scope.kind == SCOPE_CORE)
            grid.column += grid.core_gap;
    }
    return grid.line + 1;
}

/* Where a line ends if it holds a power of two of packages, or else of cores: it is then easier to
 * count along, and mostly divides them evenly. */
static int round_edge(const struct grid *grid)
{
    const struct topology_node *package = grid->screen->tree.items + 1;
    int room = grid->screen->size.columns - LABEL_WIDTH, width = width_of(grid, package);
    if (width <= room)
        width += grid->kind == SCOPE_PACKAGE ? 0 : DIVIDER_WIDTH;
    else
        width = width_of(grid, package + 1);
    while (width > 0 && 2 * width <= room)
        width *= 2;
    return LABEL_WIDTH + (width < room ? width : room);
}

static void draw_heading(const struct grid *grid)
{
    const struct top_screen *screen = grid->screen;
    enum prony_quality quality = screen->tree.items->metrics[screen->metric].quality;
    struct bar_range range = metric_range(&screen->tree, grid->kind, screen->metric);
    int row = screen->body_top - 1;
    int column = terminal_put(row, 0, STYLE_HEADER, "%s (%s) of each %s",
                              metric_name(screen->metric), metric_unit(screen->metric),
                              grid->kind == SCOPE_CPU ? "CPU" : scope_name(grid->kind));
    if (quality == PRONY_PROBED)
        column = terminal_put(row, column, STYLE_HEADER, ", probed");
    if (grid->cell_width == 1)
        column =
            terminal_put(row, column, STYLE_HEADER, ", from %.0f to %.0f", range.low, range.high);
    terminal_put(row, column, STYLE_HEADER, "%*s", screen->size.columns - column, "");
}

void draw_grid(struct top_screen *screen)
{
    const struct topology_tree *tree = &screen->tree;
    struct grid grid = {.screen = screen, .kind = finest_kind(tree, screen->metric)};
    int gap = grid.kind == SCOPE_CPU && tree->cpu_count > tree->scope_counts[SCOPE_CORE];
    int number = screen->metric == METRIC_CLOCK ? 5 : 4;

    /* Use the widest cells that fit. */
    const int shapes[][2] = {{number, gap}, {number, 0}, {1, gap}};
    for (size_t i = 0; i < LENGTH(shapes); i++) {
        grid.cell_width = shapes[i][0];
        grid.core_gap = shapes[i][1];
        grid.edge = round_edge(&grid);
        if (lay_out(grid) <= screen->body_rows)
            break;
        grid.edge = screen->size.columns;
        if (lay_out(grid) <= screen->body_rows)
            break;
    }
    set_body_length(screen, lay_out(grid));
    grid.draws = true;
    draw_heading(&grid);
    lay_out(grid);
}
