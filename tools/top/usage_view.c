/* A row for each service or process. */
#include "attribution/cgroup_owner.h"
#include "top/screen.h"

#include <stdlib.h>
#include <string.h>

enum { PID_WIDTH = 8, PROCESS_WIDTH = 16, GAP = 2 };

#define ELLIPSIS "..."

/* Waiting or throttled for this share of the time. */
#define WARNING_SHARE 0.25

static const int widths[USAGE_COLUMNS] = {
    [USAGE_CPU] = 7,        [USAGE_ENERGY] = 9,  [USAGE_WAIT] = 7,
    [USAGE_THROTTLED] = 12, [USAGE_MEMORY] = 10,
};

static bool shows_column(const struct top_screen *screen, enum usage_column column)
{
    return column != USAGE_THROTTLED || screen->layout == LAYOUT_SERVICES;
}

void choose_next_order(struct top_screen *screen)
{
    do
        screen->order = (screen->order + 1) % USAGE_COLUMNS;
    while (!shows_column(screen, screen->order));
}

static void draw_heading(const struct top_screen *screen, int row)
{
    int column = 0;
    for (enum usage_column i = 0; i < USAGE_COLUMNS; i++)
        if (shows_column(screen, i))
            column =
                terminal_put(row, column, STYLE_HEADER, "%*s", widths[i], usage_columns[i].heading);
    if (screen->layout == LAYOUT_PROCESSES)
        column = terminal_put(row, column, STYLE_HEADER, "%*s%*s%-*s", PID_WIDTH, "PID", GAP, "",
                              PROCESS_WIDTH, "PROCESS");
    terminal_put(row, column, STYLE_HEADER, "%*s%-*s", GAP, "", screen->size.columns, "SERVICE");
}

static enum text_style cell_style(const struct top_screen *screen, const struct usage_row *item,
                                  enum usage_column column)
{
    double value = usage_value(item->usage, column);
    bool is_delay = column == USAGE_WAIT || column == USAGE_THROTTLED;
    return !(value > 0)                                                 ? STYLE_DIM
           : is_delay && value >= WARNING_SHARE * screen->usage.seconds ? STYLE_WARNING
                                                                        : STYLE_PLAIN;
}

/* Paths differ at their ends, so one that is too long loses its first components. */
static const char *end_of_path(const char *path, int width)
{
    if (*path != '/' || (int)strlen(path) <= width)
        return path;
    while ((int)(strlen(ELLIPSIS) + strlen(path)) > width && strchr(path + 1, '/'))
        path = strchr(path + 1, '/');
    return path;
}

static void draw_row(const struct top_screen *screen, const struct usage_row *item, int row)
{
    int column = 0;
    for (enum usage_column i = 0; i < USAGE_COLUMNS; i++)
        if (shows_column(screen, i))
            column = terminal_put(row, column, cell_style(screen, item, i), "%*s", widths[i],
                                  usage_cell(&screen->usage, item->usage, i).text);
    if (item->process) {
        column = terminal_put(row, column, STYLE_PLAIN, "%*d", PID_WIDTH, item->process->pid) + GAP;
        terminal_put(row, column, STYLE_PLAIN, "%s", item->process->name);
        column += PROCESS_WIDTH;
    }
    struct cgroup_owner owner;
    cgroup_owner_of(row_cgroup_path(item), &owner);
    const char *name = end_of_path(owner.name, screen->size.columns - column - GAP);
    /* The spaces cover the end of a kernel thread's long name. */
    terminal_put(row, column, item->process ? STYLE_DIM : STYLE_PLAIN, "%*s%s%-*s", GAP, "",
                 name == owner.name ? "" : ELLIPSIS, screen->size.columns, name);
}

static void draw_rows(struct top_screen *screen)
{
    bool of_services = screen->layout == LAYOUT_SERVICES;
    struct usage_rows rows = of_services ? cgroup_rows(&screen->usage, screen->order)
                                         : process_rows(&screen->usage, screen->order);
    set_body_length(screen, (int)rows.count);
    for (int i = 0; i < screen->body_rows && screen->scroll + i < screen->body_length; i++)
        draw_row(screen, &rows.items[screen->scroll + i], screen->body_top + i);
    if (rows.count == 0)
        terminal_put(screen->body_top, 0, STYLE_DIM, "No %s are visible.",
                     of_services ? "cgroups" : "processes");
    free(rows.items);
}

void draw_usage(struct top_screen *screen)
{
    bool has_figures = screen->usage.seconds > 0;
    terminal_put(screen->body_top - 1, 0, STYLE_BOLD, "%s",
                 has_figures ? summarise_power(&screen->usage).text : "Measuring...");
    draw_heading(screen, screen->body_top++);
    screen->body_rows--;
    if (has_figures)
        draw_rows(screen);
    else
        set_body_length(screen, 0);
}
