/* The state of the screen, and the functions that draw it. */
#pragma once

#include "attribution/usage_rows.h"
#include "top/terminal.h"
#include "top/topology_tree.h"

enum top_layout {
    LAYOUT_CPUS,
    LAYOUT_CORES,
    LAYOUT_PACKAGES,
    LAYOUT_GRID,
    LAYOUT_SERVICES,
    LAYOUT_PROCESSES,
    LAYOUTS
};

struct top_screen {
    const struct latest_values *latest;
    struct topology_tree tree;
    struct attribution_table usage; /* of the last interval; open only while it is shown */
    bool usage_is_open;
    int64_t interval_ns;

    /* The user's choices. */
    enum top_layout layout, machine_layout; /* the second is the last that showed no usage */
    enum top_metric metric;                 /* for the histories, the grid and sorting */
    enum usage_column order;
    bool sorted, shows_help;
    int scroll;

    /* As of the last drawing. The body is what scrolls. */
    struct screen_size size;
    int body_top, body_rows, body_length;
};

static inline bool shows_usage(const struct top_screen *screen)
{
    return screen->layout == LAYOUT_SERVICES || screen->layout == LAYOUT_PROCESSES;
}

void draw_screen(struct top_screen *screen);

/* Draws from `row` down, and returns the next free row. */
int draw_gpus(const struct top_screen *screen, int row);

/* These draw the body and its heading. */
void draw_table(struct top_screen *screen);
void draw_grid(struct top_screen *screen);
void draw_usage(struct top_screen *screen);
void draw_help(struct top_screen *screen);

/* Sorts the services or processes by the next column that they have. */
void choose_next_order(struct top_screen *screen);

/* Records the body's length, and keeps the scroll within it. */
void set_body_length(struct top_screen *screen, int length);
