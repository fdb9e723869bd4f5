/* What is on the screen, and the pieces that draw it. */
#pragma once

#include "output/format.h"
#include "top/parts.h"
#include "top/terminal.h"

enum layout { LAYOUT_CPUS, LAYOUT_CORES, LAYOUT_PACKAGES, LAYOUT_GRID, LAYOUTS };

struct scene {
    const struct latest_values *latest;
    struct parts parts;
    int64_t interval_ns;

    /* The user's choices. */
    enum layout layout;
    enum dial dial; /* for the histories, the grid and sorting */
    bool sorted;
    int scroll;

    /* As of the last drawing. The body is what scrolls. */
    struct screen_size size;
    int body_top, body_rows, body_length;
};

void draw_scene(struct scene *scene);

/* The summary gives the rows that it took. The others draw a heading above the body, too. */
int draw_summary(const struct scene *scene);
void draw_table(struct scene *scene);
void draw_grid(struct scene *scene);

/* Records the body's length, and keeps the scroll within it. */
void fit_body(struct scene *scene, int length);
