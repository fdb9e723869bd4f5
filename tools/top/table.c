/* A row for each package, and for each core or CPU. */
#include "base/text.h"
#include "top/dials.h"
#include "util/alloc.h"

#include <stdlib.h>

enum { NAME_WIDTH = 17, BASE_WIDTH = 8, GAP = 2, LEAST_HISTORY = 4 };

static const struct {
    const char *heading;
    int width;
} columns[] = {
    [DIAL_BUSY] = {"BUSY%", 6},  [DIAL_CLOCK] = {"MHz", 7},     [DIAL_STEAL] = {"STEAL%", 7},
    [DIAL_TEMP] = {"TEMP C", 7}, [DIAL_POWER] = {"POWER W", 8},
};

static bool clock_is_probed(const struct parts *parts)
{
    return parts->items->traces[DIAL_CLOCK].quality == PRONY_PROBED;
}

static int width_of(const struct parts *parts, enum dial dial)
{
    return columns[dial].width + (dial == DIAL_CLOCK && clock_is_probed(parts) ? 5 : 0);
}

static int history_width(const struct scene *scene, int column)
{
    int width = scene->size.columns - column - GAP;
    return width < LEAST_HISTORY ? 0 : width < HISTORY ? width : HISTORY;
}

static void draw_heading(const struct scene *scene)
{
    static const char *const subjects[] = {"CORE    CPU", "CORE", "PACKAGE"};
    const struct parts *parts = &scene->parts;
    int row = scene->body_top - 1;
    int column =
        terminal_put(row, 0, INK_BAR, "%s%-*s", scene->layout == LAYOUT_PACKAGES ? "" : " ",
                     NAME_WIDTH - (scene->layout != LAYOUT_PACKAGES), subjects[scene->layout]);
    for (enum dial dial = 0; dial < LENGTH(columns); dial++) {
        bool probed = dial == DIAL_CLOCK && clock_is_probed(parts);
        if (parts_have(parts, dial))
            column = terminal_put(row, column, INK_BAR, "%*s", width_of(parts, dial),
                                  probed ? "PROBED MHz" : columns[dial].heading);
        if (dial == DIAL_CLOCK)
            column = terminal_put(row, column, INK_BAR, "%*s", BASE_WIDTH, "OF BASE");
    }
    int width = history_width(scene, column);
    terminal_put(row, column, INK_BAR, "%*s", scene->size.columns - column, "");
    if (width > 0)
        terminal_put(row, column + GAP, INK_BAR, "%s, %g s", dial_name(scene->dial),
                     seconds_of(width * scene->interval_ns));
}

static void draw_name(const struct scene *scene, const struct part *part, int row)
{
    const struct part *core = part->scope.kind == SCOPE_CPU ? part->parent : part;
    if (part->scope.kind == SCOPE_PACKAGE)
        terminal_put(row, 0, INK_BOLD, "package%u", part->scope.index);
    else if (part <= core + 1 || scene->sorted || row == scene->body_top)
        terminal_put(row, 1, part == core ? INK_PLAIN : INK_FAINT, "core%u", core->scope.index);
    if (part != core)
        terminal_put(row, 9, INK_PLAIN, "cpu%u", part->scope.index);
}

static void draw_row(const struct scene *scene, const struct part *part, int row)
{
    const struct parts *parts = &scene->parts;
    int column = NAME_WIDTH;
    draw_name(scene, part, row);
    for (enum dial dial = 0; dial < LENGTH(columns); dial++) {
        const struct trace *trace = &sensed_part(parts, part, dial)->traces[dial];
        enum ink ink = dial_ink(part, dial, trace->value);
        if (ink == INK_PLAIN && part->scope.kind == SCOPE_PACKAGE)
            ink = INK_BOLD;
        if (parts_have(parts, dial))
            column = terminal_put(row, column, ink, "%*s", width_of(parts, dial),
                                  dial_number(trace, dial).text);
        if (dial != DIAL_CLOCK)
            continue;
        double share = 100 * trace->value / part->base_mhz;
        column = isnan(share) ? terminal_put(row, column, INK_FAINT, "%*s", BASE_WIDTH, "-")
                              : terminal_put(row, column, ink, "%*.0f%%", BASE_WIDTH - 1, share);
    }
    draw_history(parts, sensed_part(parts, part, scene->dial), scene->dial, row, column + GAP,
                 history_width(scene, column));
}

/* The highest first, and the unknown last. */
static int compare_rows(const void *a, const void *b, void *context)
{
    const struct scene *scene = context;
    const struct part *parts[] = {*(const struct part *const *)a, *(const struct part *const *)b};
    double values[LENGTH(parts)];
    for (size_t i = 0; i < LENGTH(parts); i++)
        values[i] =
            fmax(sensed_part(&scene->parts, parts[i], scene->dial)->traces[scene->dial].value,
                 -INFINITY);
    if (values[0] != values[1])
        return values[0] > values[1] ? -1 : 1;
    return parts[0] < parts[1] ? -1 : 1;
}

void draw_table(struct scene *scene)
{
    static const enum scope_kind kinds[] = {SCOPE_CPU, SCOPE_CORE, SCOPE_PACKAGE};
    const struct parts *parts = &scene->parts;
    const struct part **rows = must(calloc(parts->count, sizeof *rows));
    int count = 0;
    for (const struct part *part = parts->items; part < parts->items + parts->count; part++)
        if (part->scope.kind == kinds[scene->layout] ||
            (part->scope.kind == SCOPE_PACKAGE && !scene->sorted))
            rows[count++] = part;
    if (scene->sorted)
        qsort_r(rows, (size_t)count, sizeof *rows, compare_rows, scene);

    fit_body(scene, count);
    draw_heading(scene);
    for (int i = 0; i < scene->body_rows && scene->scroll + i < count; i++)
        draw_row(scene, rows[scene->scroll + i], scene->body_top + i);
    free(rows);
}
