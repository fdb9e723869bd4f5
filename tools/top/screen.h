/* The state of the screen, and the functions that draw it. */
#pragma once

#include "top/terminal.h"
#include "top/topology_tree.h"

enum top_layout { LAYOUT_CPUS, LAYOUT_CORES, LAYOUT_PACKAGES, LAYOUT_GRID, LAYOUTS };

struct top_screen {
    const struct latest_values *latest;
    struct topology_tree tree;
    int64_t interval_ns;

    /* The user's choices. */
    enum top_layout layout;
    enum top_metric metric; /* for the histories, the grid and sorting */
    bool sorted;
    int scroll;

    /* As of the last drawing. The body is what scrolls. */
    struct screen_size size;
    int body_top, body_rows, body_length;
};

void draw_screen(struct top_screen *screen);

/* These draw the body and its heading. */
void draw_table(struct top_screen *screen);
void draw_grid(struct top_screen *screen);

/* Records the body's length, and keeps the scroll within it. */
void set_body_length(struct top_screen *screen, int length);
