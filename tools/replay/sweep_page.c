#include "replay/sweep_report.h"

#include "load_run/event_amount.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { WIDTH = 480, HEIGHT = 300, LEFT = 52, RIGHT = 456, TOP = 12, BOTTOM = 256, TICKS = 5 };

static const char head[] =
    "<!DOCTYPE html>\n<html lang=en>\n<meta charset=utf-8>\n"
    "<meta name=viewport content='width=device-width, initial-scale=1'>\n"
    "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src "
    "'unsafe-inline'\">\n<title>Prony: efficiency</title>\n<style>\n"
    ":root { color-scheme: light dark; --line: #2a6fdb; --faint: #8884; }\n"
    "body { font: 15px/1.5 system-ui, sans-serif; max-width: 64em; margin: 2em auto; "
    "padding: 0 1em; }\n"
    "h1 { font-size: 1.5em; margin: 0; overflow-wrap: anywhere; } h2 { font-size: 1em; }\n"
    ".charts { display: flex; flex-wrap: wrap; gap: 0 2em; } section { flex: 1 1 22em; }\n"
    "text { fill: currentColor; font-size: 12px; } line { stroke: var(--faint); }\n"
    "polyline { fill: none; stroke: var(--line); stroke-width: 2; }\n"
    "polygon { fill: var(--line); opacity: .12; }\n"
    "circle { fill: var(--line); stroke: var(--line); stroke-width: 2; }\n"
    "circle.short { fill: Canvas; stroke: #d9730d; } .warning { color: #d9730d; }\n"
    "table { border-collapse: collapse; width: 100%; font-variant-numeric: tabular-nums; }\n"
    "th, td { padding: .3em .8em; text-align: right; border-bottom: 1px solid var(--faint); }\n"
    "td { white-space: nowrap; } .charts { margin-bottom: 1em; }\n"
    "</style>\n";

struct efficiency_point {
    double level_pct, value, low, high;
    bool reached;
};

struct efficiency_plot {
    struct efficiency_point points[MAX_LEVELS];
    size_t count;
    double x_step, y_step;
};

static void write_text(FILE *stream, const char *text)
{
    json_t *valid = json_text(text);
    for (const char *c = json_string_value(valid); *c; c++)
        fprintf(stream, strchr("<>&\"'", *c) ? "&#%d;" : "%c", *c);
    json_decref(valid);
}

/* The smallest round step for which TICKS steps cover the value. */
static double tick_step(double max)
{
    static const double multiples[] = {1, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10};
    double step = max > 0 ? max / TICKS : 1, magnitude = pow(10, floor(log10(step)));
    size_t i = 0;
    while (i + 1 < LENGTH(multiples) && multiples[i] * magnitude < step)
        i++;
    return multiples[i] * magnitude;
}

static int compare_points(const void *a, const void *b)
{
    double left = ((const struct efficiency_point *)a)->level_pct,
           right = ((const struct efficiency_point *)b)->level_pct;
    return (left > right) - (left < right);
}

static void layout_plot(struct efficiency_plot *plot, const struct sweep *sweep, bool of_power)
{
    double widest = 100, highest = 0;
    plot->count = 0;
    for (size_t i = 0; i < sweep->level_count; i++) {
        const struct level_report *level = &sweep->levels[i];
        const struct figure *figure = of_power ? level->power : level->energy_per_work;
        if (!figure)
            continue;
        double low = fmin(figure->low, figure->value), high = fmax(figure->high, figure->value);
        struct efficiency_point point = {level->level_pct, figure->value, low, high,
                                         level->reached};
        if (!of_power)
            point = (struct efficiency_point){point.level_pct, 1 / point.value, 1 / high, 1 / low,
                                              point.reached};
        plot->points[plot->count++] = point;
        widest = fmax(widest, point.level_pct);
        highest = fmax(highest, point.high);
    }
    qsort(plot->points, plot->count, sizeof *plot->points, compare_points);
    plot->x_step = tick_step(widest);
    plot->y_step = tick_step(highest);
}

static double x_of(const struct efficiency_plot *plot, double level_pct)
{
    return LEFT + (RIGHT - LEFT) * level_pct / (TICKS * plot->x_step);
}

static double y_of(const struct efficiency_plot *plot, double value)
{
    return BOTTOM - (BOTTOM - TOP) * value / (TICKS * plot->y_step);
}

static void write_plot(FILE *stream, const struct sweep *sweep, const char *title, bool of_power)
{
    struct efficiency_plot plot;
    layout_plot(&plot, sweep, of_power);
    const struct efficiency_point *end = plot.points + plot.count;
    fprintf(stream, "<section><h2>%s</h2>\n<svg viewBox='0 0 %d %d' role=img aria-label='%s'>\n",
            title, WIDTH, HEIGHT, title);
    for (int tick = 0; tick <= TICKS; tick++) {
        double y = y_of(&plot, tick * plot.y_step);
        fprintf(stream,
                "<line x1=%d x2=%d y1=%.1f y2=%.1f /><text x=%d y=%.1f text-anchor=end>%g</text>"
                "<text x=%.1f y=%d text-anchor=middle>%g%%</text>\n",
                LEFT, RIGHT, y, y, LEFT - 8, y + 4, tick * plot.y_step,
                x_of(&plot, tick * plot.x_step), BOTTOM + 18, tick * plot.x_step);
    }
    fprintf(stream, "<text x=%d y=%d text-anchor=middle>load level</text>\n<polygon points='",
            (LEFT + RIGHT) / 2, HEIGHT - 6);
    for (const struct efficiency_point *point = plot.points; point < end; point++)
        fprintf(stream, "%.1f,%.1f ", x_of(&plot, point->level_pct), y_of(&plot, point->high));
    for (const struct efficiency_point *point = end; point > plot.points; point--)
        fprintf(stream, "%.1f,%.1f ", x_of(&plot, point[-1].level_pct), y_of(&plot, point[-1].low));
    fputs("'/>\n<polyline points='", stream);
    for (const struct efficiency_point *point = plot.points; point < end; point++)
        fprintf(stream, "%.1f,%.1f ", x_of(&plot, point->level_pct), y_of(&plot, point->value));
    fputs("'/>\n", stream);
    for (const struct efficiency_point *point = plot.points; point < end; point++)
        fprintf(stream, "<circle cx=%.1f cy=%.1f r=4%s><title>%g%%: %.3g</title></circle>\n",
                x_of(&plot, point->level_pct), y_of(&plot, point->value),
                point->reached ? "" : " class=short", point->level_pct, point->value);
    fputs("</svg></section>\n", stream);
}

static void write_table(FILE *stream, const struct sweep *sweep, const char *unit)
{
    fprintf(stream,
            "<table>\n<tr><th>Level<th>Power<th>Work per second (%s)<th>Energy per %s"
            "<th>Power error<th>Target\n",
            unit, unit);
    for (const struct level_report *level = sweep->levels;
         level < sweep->levels + sweep->level_count; level++)
        fprintf(
            stream, "<tr><td>%g%%<td>%s<td>%s<td>%s<td>%s<td%s\n", level->level_pct,
            figure_amount(level->power).text, format_amount(level->work / level->seconds, "").text,
            figure_amount(level->energy_per_work).text, signed_percent(level->power_error_pct).text,
            level->reached ? ">reached" : " class=warning>not reached");
    fputs("</table>\n", stream);
}

void sweep_write_page(FILE *stream, const struct sweep *sweep)
{
    const struct figure *power = sweep->levels[0].power;
    bool is_estimate = power && power->record.quality == PRONY_ESTIMATED;
    char *unit = sweep_work_unit(sweep);
    char *title = text_new("Efficiency: %s%s per joule", is_estimate ? "~ " : "", unit);

    fprintf(stream, "%s<h1>", head);
    write_text(stream, sweep->path);
    fputs(" on ", stream);
    write_text(stream, sweep->machine);
    if (is_estimate)
        fputs("</h1>\n<p>No sensor measures energy here. These figures are a model's estimates, "
              "and the bands are their ranges.",
              stream);
    else
        fprintf(stream, "</h1>\n<p>Energy measured by %s.",
                power ? power->record.source : "nothing");

    fputs("</p>\n<div class=charts>\n", stream);
    write_plot(stream, sweep, title, false);
    write_plot(stream, sweep, is_estimate ? "Power: ~ watts" : "Power: watts", true);
    fputs("</div>\n", stream);
    write_table(stream, sweep, unit);
    for (size_t i = 0; i < json_array_size(sweep->warnings); i++) {
        fputs("<p class=warning>Warning: ", stream);
        write_text(stream, json_string_value(json_array_get(sweep->warnings, i)));
        fputs(".</p>\n", stream);
    }
    free(title);
    free(unit);
}
