/* Every CPU at once, in topology order: as numbers if they fit, or else as bars. */
#include "base/array.h"
#include "top/dials.h"

enum { LABEL_WIDTH = 15, DIVIDER_WIDTH = 2 };

struct grid {
    const struct scene *scene;
    enum scope_kind kind; /* the finest part that has the dial */
    int cell_width;       /* 1 for bars */
    int core_gap;
    int edge;   /* the column at which lines end */
    bool draws; /* or only counts lines */
    int line, column;
};

static enum scope_kind finest_kind(const struct parts *parts, enum dial dial)
{
    if (dial < DIAL_TEMP || parts->peaks[SCOPE_CPU][dial] > 0)
        return SCOPE_CPU;
    return parts->peaks[SCOPE_CORE][dial] > 0 ? SCOPE_CORE : SCOPE_PACKAGE;
}

/* The screen's row for the current line, or -1 where that is not to be drawn. */
static int row_of(const struct grid *grid)
{
    const struct scene *scene = grid->scene;
    int row = grid->line - scene->scroll;
    return grid->draws && row >= 0 && row < scene->body_rows ? scene->body_top + row : -1;
}

/* Of the part and all that is in it. */
static int width_of(const struct grid *grid, const struct part *whole)
{
    const struct parts *parts = &grid->scene->parts;
    const struct part *part = whole;
    int width = 0;
    do
        width += part->scope.kind == grid->kind   ? grid->cell_width
                 : part->scope.kind == SCOPE_CORE ? grid->core_gap
                                                  : 0;
    while (++part < parts->items + parts->count && part->scope.kind > whole->scope.kind);
    return width;
}

static void start_line(struct grid *grid, const struct part *part)
{
    grid->line++;
    grid->column = LABEL_WIDTH;
    while (part->scope.kind > SCOPE_CORE)
        part = part->parent;
    const struct part *core = part->scope.kind == SCOPE_CORE ? part : part + 1;
    if (row_of(grid) < 0)
        return;
    terminal_put(row_of(grid), 0, core == part ? INK_FAINT : INK_BOLD, "pkg%u",
                 core->parent->scope.index);
    if (grid->kind != SCOPE_PACKAGE)
        terminal_put(row_of(grid), 7, INK_FAINT, "core%u", core->scope.index);
}

static void draw_cell(const struct grid *grid, const struct part *part)
{
    const struct scene *scene = grid->scene;
    const struct trace *trace = &part->traces[scene->dial];
    struct range range = dial_range(&scene->parts, grid->kind, scene->dial);
    enum ink ink = dial_ink(part, scene->dial, trace->value);
    if (ink == INK_PLAIN && grid->cell_width > 1 && trace->value >= (range.low + range.high) / 2)
        ink = INK_CALM;

    if (isnan(trace->value))
        terminal_put(row_of(grid), grid->column, ink, "%*s", grid->cell_width,
                     grid->cell_width == 1 && !terminal_has_utf8() ? "?" : "-");
    else if (grid->cell_width == 1)
        draw_bar(row_of(grid), grid->column, ink, trace->value, range);
    else
        terminal_put(row_of(grid), grid->column, ink, "%*.0f", grid->cell_width, trace->value);
}

/* Like words in a paragraph: a package or a core that would not fit starts a new line. */
static int flow(struct grid grid)
{
    const struct parts *parts = &grid.scene->parts;
    grid.line = -1;
    for (const struct part *part = parts->items + 1; part < parts->items + parts->count; part++) {
        if (part->scope.kind > grid.kind)
            continue;
        bool parted = part->scope.kind == SCOPE_PACKAGE && grid.kind != SCOPE_PACKAGE;
        int divider = parted ? DIVIDER_WIDTH : 0;
        if (grid.line < 0 || (grid.column > LABEL_WIDTH &&
                              grid.column + divider + width_of(&grid, part) > grid.edge)) {
            start_line(&grid, part);
        } else if (parted) {
            if (row_of(&grid) >= 0)
                terminal_put(row_of(&grid), grid.column + 1, INK_FAINT, "|");
            grid.column += divider;
        }

        if (part->scope.kind == grid.kind && row_of(&grid) >= 0)
            draw_cell(&grid, part);
        if (part->scope.kind == grid.kind)
            grid.column += grid.cell_width;
        else if (part->scope.kind == SCOPE_CORE)
            grid.column += grid.core_gap;
    }
    return grid.line + 1;
}

/* Where a line ends if it holds a power of two of packages, or else of cores: it is then easier to
 * count along, and mostly divides them evenly. */
static int round_edge(const struct grid *grid)
{
    const struct part *package = grid->scene->parts.items + 1;
    int room = grid->scene->size.columns - LABEL_WIDTH, width = width_of(grid, package);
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
    const struct scene *scene = grid->scene;
    enum prony_quality quality = scene->parts.items->traces[scene->dial].quality;
    struct range range = dial_range(&scene->parts, grid->kind, scene->dial);
    int row = scene->body_top - 1;
    int column = terminal_put(row, 0, INK_BAR, "%s (%s) of each %s", dial_name(scene->dial),
                              dial_unit(scene->dial),
                              grid->kind == SCOPE_CPU ? "CPU" : scope_name(grid->kind));
    if (quality == PRONY_PROBED)
        column = terminal_put(row, column, INK_BAR, ", probed");
    if (grid->cell_width == 1)
        column = terminal_put(row, column, INK_BAR, ", from %.0f to %.0f", range.low, range.high);
    terminal_put(row, column, INK_BAR, "%*s", scene->size.columns - column, "");
}

void draw_grid(struct scene *scene)
{
    const struct parts *parts = &scene->parts;
    struct grid grid = {.scene = scene, .kind = finest_kind(parts, scene->dial)};
    int gap = grid.kind == SCOPE_CPU && parts->cpu_count > parts->scope_counts[SCOPE_CORE];
    int number = scene->dial == DIAL_CLOCK ? 5 : 4;

    /* The roomiest that fits. */
    const int shapes[][2] = {{number, gap}, {number, 0}, {1, gap}};
    for (size_t i = 0; i < LENGTH(shapes); i++) {
        grid.cell_width = shapes[i][0];
        grid.core_gap = shapes[i][1];
        grid.edge = round_edge(&grid);
        if (flow(grid) <= scene->body_rows)
            break;
        grid.edge = scene->size.columns;
        if (flow(grid) <= scene->body_rows)
            break;
    }
    fit_body(scene, flow(grid));
    grid.draws = true;
    draw_heading(&grid);
    flow(grid);
}
