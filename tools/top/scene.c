#include "top/scene.h"

#include "base/text.h"
#include "top/dials.h"

enum { FEWEST_ROWS = 4, FEWEST_COLUMNS = 24 };

void fit_body(struct scene *scene, int length)
{
    scene->body_length = length;
    if (scene->scroll > length - scene->body_rows)
        scene->scroll = length - scene->body_rows;
    if (scene->scroll < 0)
        scene->scroll = 0;
}

static int draw_key(int row, int column, const char *key, const char *action, const char *choice)
{
    column = terminal_put(row, column, INK_BOLD, "%s", key);
    return terminal_put(row, column, INK_PLAIN, " %s%s  ", action, choice);
}

static void draw_keys(const struct scene *scene)
{
    static const char *const layouts[] = {"CPUs", "cores", "packages", "grid"};
    int row = scene->size.rows - 1, column = draw_key(row, 0, "q", "quit", "");
    column = draw_key(row, column, "v", "view: ", layouts[scene->layout]);
    column = draw_key(row, column, "m", "meter: ", dial_name(scene->dial));
    if (scene->layout != LAYOUT_GRID)
        column = draw_key(row, column, "s", "sort: ", scene->sorted ? "on" : "off");
    if (scene->body_length <= scene->body_rows)
        return;

    char place[48];
    text_format(place, sizeof place, "%d-%d of %d", scene->scroll + 1,
                scene->scroll + scene->body_rows, scene->body_length);
    draw_key(row, column, terminal_has_utf8() ? "↑↓" : "j k", "", place);
}

void draw_scene(struct scene *scene)
{
    scene->size = terminal_begin();
    if (scene->size.rows < FEWEST_ROWS || scene->size.columns < FEWEST_COLUMNS) {
        terminal_put(0, 0, INK_PLAIN, "Too small; q quits");
    } else {
        scene->body_top = draw_summary(scene) + 1;
        scene->body_rows = scene->size.rows - scene->body_top - 1;
        if (scene->layout == LAYOUT_GRID)
            draw_grid(scene);
        else
            draw_table(scene);
        draw_keys(scene);
    }
    terminal_show();
}
