#include "top/screen.h"

#include "base/text.h"
#include "top/metric_style.h"

enum { MIN_ROWS = 4, MIN_COLUMNS = 24 };

void set_body_length(struct top_screen *screen, int length)
{
    screen->body_length = length;
    if (screen->scroll > length - screen->body_rows)
        screen->scroll = length - screen->body_rows;
    if (screen->scroll < 0)
        screen->scroll = 0;
}

static int draw_key(int row, int column, const char *key, const char *action, const char *choice)
{
    column = terminal_put(row, column, STYLE_BOLD, "%s", key);
    return terminal_put(row, column, STYLE_PLAIN, " %s%s  ", action, choice);
}

static void draw_keys(const struct top_screen *screen)
{
    static const char *const layouts[] = {"CPUs", "cores", "packages", "grid"};
    int row = screen->size.rows - 1, column = draw_key(row, 0, "q", "quit", "");
    column = draw_key(row, column, "v", "view: ", layouts[screen->layout]);
    column = draw_key(row, column, "m", "meter: ", metric_name(screen->metric));
    if (screen->layout != LAYOUT_GRID)
        column = draw_key(row, column, "s", "sort: ", screen->sorted ? "on" : "off");
    if (screen->body_length <= screen->body_rows)
        return;

    char place[48];
    text_format(place, sizeof place, "%d-%d of %d", screen->scroll + 1,
                screen->scroll + screen->body_rows, screen->body_length);
    draw_key(row, column, terminal_has_utf8() ? "↑↓" : "j k", "", place);
}

void draw_screen(struct top_screen *screen)
{
    screen->size = terminal_begin();
    if (screen->size.rows < MIN_ROWS || screen->size.columns < MIN_COLUMNS) {
        terminal_put(0, 0, STYLE_PLAIN, "Too small; q quits");
    } else {
        screen->body_top = draw_summary(screen) + 1;
        screen->body_rows = screen->size.rows - screen->body_top - 1;
        if (screen->layout == LAYOUT_GRID)
            draw_grid(screen);
        else
            draw_table(screen);
        draw_keys(screen);
    }
    terminal_show();
}
