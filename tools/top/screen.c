#include "top/screen.h"

#include "base/sysroot.h"
#include "base/text.h"
#include "measure/thresholds.h"
#include "top/metric_style.h"

enum { MIN_ROWS = 4, MIN_COLUMNS = 24 };
enum {
    VALUE_END = 13,
    SPARKLINE_COLUMN = 19,
    NOTE_WIDTH = 44,
    NOTE_SIZE = 160,
    MIN_ROWS_FOR_SUMMARY = 16
};

static void draw_title(const struct top_screen *screen)
{
    const struct machine *machine = screen->latest->machine;
    const char *name = machine_name(machine);
    char right[NOTE_SIZE];
    text_format(right, sizeof right, "  %zu CPU%s, %s, every %g s", machine->cpu_count,
                machine->cpu_count == 1 ? "" : "s",
                screen->latest->origin == ORIGIN_OWN_SAMPLER ? "own sampler" : "daemon",
                seconds_of(screen->interval_ns));

    int column = terminal_put(0, 0, STYLE_BOLD, "prony top");
    if (screen->latest->origin == ORIGIN_SILENT_DAEMON) {
        terminal_put(0, column, STYLE_CRITICAL,
                     "  The daemon has stopped. Waiting for it to come back.");
        return;
    }
    int room = screen->size.columns - (int)strlen(right);
    terminal_put(0, column, STYLE_PLAIN, "  %s", name ? name : "");
    terminal_put(0, room > column ? room : column, STYLE_DIM, "%s", right);
}

/* The value's quality, unless it is measured, and then a short explanation. */
static void describe_value(const struct top_screen *screen, enum top_metric metric, char *text,
                           size_t size)
{
    const struct latest_values *latest = screen->latest;
    const struct topology_node *system = screen->tree.items;
    const struct metric_history *history = &system->metrics[metric];
    const struct latest_value *other;
    if (history->quality != PRONY_MEASURED) {
        text_format(text, size, "%s: ", quality_name(history->quality));
        size -= strlen(text);
        text += strlen(text);
    }

    if (metric == METRIC_BUSY) {
        text_format(text, size, "%.1f of %zu CPUs",
                    history->value / 100 * (double)system->cpu_count, system->cpu_count);
    } else if (metric == METRIC_CLOCK && !isnan(system->base_mhz)) {
        text_format(text, size, "%.0f%% of the base, %.0f MHz",
                    100 * history->value / system->base_mhz, system->base_mhz);
    } else if (metric == METRIC_CLOCK) {
        text_copy(text, size, "base clock unknown");
    } else if (metric == METRIC_STEAL) {
        text_copy(text, size, "taken by the hypervisor");
    } else if (metric == METRIC_TEMP) {
        text_copy(text, size, "the hottest sensor");
    } else if (metric == METRIC_POWER && (other = system_power(latest)) && other->record.high > 0) {
        text_format(text, size, "%.1f to %.1f W at the wall", other->value * other->record.low,
                    other->value * other->record.high);
    } else if (metric == METRIC_POWER) {
        text_copy(text, size,
                  !latest_values_find(latest, "system.power_w") ? "the whole platform"
                  : latest_values_find(latest, "system.dram_power_w")
                      ? "all packages and their DRAM"
                      : "all packages");
    } else if (metric == METRIC_CORE) {
        text_copy(text, size, "shared with a busy SMT sibling");
    } else if (metric == METRIC_CACHE) {
        text_copy(text, size, "lines evicted within 2 ms");
    } else if ((other = latest_values_find(latest, "system.mem_neighbour_pct")) &&
               other->value >= SLOWDOWN_PCT) {
        text_format(text, size, "a process slows loads by %.0f%%", other->value);
    } else if ((other = latest_values_find(latest, "system.mem_latency_ns"))) {
        text_format(text, size, "memory contention; %.0f ns a load", other->value);
    }
}

static void draw_metric(const struct top_screen *screen, enum top_metric metric, int row)
{
    const struct topology_node *system = screen->tree.items;
    const struct metric_history *history = &system->metrics[metric];
    bool known = !isnan(history->value);
    char note[NOTE_SIZE] = "";
    if (known)
        describe_value(screen, metric, note, sizeof note);
    else if (metric == METRIC_CACHE &&
             system->metrics[METRIC_BUSY].value * (double)system->cpu_count < 20)
        text_copy(note, sizeof note, "no reading: no CPU is busy");
    else if (screen->latest->origin != ORIGIN_SILENT_DAEMON)
        text_copy(note, sizeof note, "no reading: 'prony info' says why");

    int width =
        (int)fmin(fmax(screen->size.columns - SPARKLINE_COLUMN - NOTE_WIDTH, 0), HISTORY_LENGTH);
    int column = terminal_put(row, 0, STYLE_BOLD, "%s", metric_name(metric));
    terminal_put(row, column, metric_text_style(system, metric, history->value), "%*s %s",
                 VALUE_END - column, metric_number(history, metric).text,
                 known ? metric_unit(metric) : "");
    draw_sparkline(&screen->tree, system, metric, row, SPARKLINE_COLUMN, width);
    terminal_put(row, SPARKLINE_COLUMN + width + (width ? 2 : 0), STYLE_DIM, "%s", note);
}

/* The title, and a line for each system-wide metric. Returns the number of rows used. */
static int draw_summary(const struct top_screen *screen)
{
    int row = 1;
    draw_title(screen);
    for (enum top_metric metric = 0;
         screen->size.rows >= MIN_ROWS_FOR_SUMMARY && metric < METRIC_COUNT; metric++)
        /* These two have no source but a probe, which cannot run on a captured machine. */
        if (sysroot_is_live() || (metric != METRIC_CORE && metric != METRIC_CACHE))
            draw_metric(screen, metric, row++);
    return screen->size.rows >= MIN_ROWS_FOR_SUMMARY ? draw_gpus(screen, row) : row;
}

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

static int draw_choices(const struct top_screen *screen, int row, int column)
{
    static const char *const layouts[LAYOUTS] = {"CPUs", "cores",    "packages",
                                                 "grid", "services", "processes"};
    column = draw_key(row, column, "v", "view: ", layouts[screen->layout]);
    if (shows_usage(screen))
        return draw_key(row, column, "s", "sort: ", usage_columns[screen->order].name);
    column = draw_key(row, column, "m", "meter: ", metric_name(screen->metric));
    return screen->layout == LAYOUT_GRID
               ? column
               : draw_key(row, column, "s", "sort: ", screen->sorted ? "on" : "off");
}

static void draw_keys(const struct top_screen *screen)
{
    int row = screen->size.rows - 1, column = draw_key(row, 0, "q", "quit", "");
    if (!screen->shows_help)
        column = draw_choices(screen, row, column);
    column = draw_key(row, column, "?", screen->shows_help ? "back" : "help", "");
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
    } else if (screen->shows_help) {
        draw_title(screen);
        screen->body_top = 1;
        screen->body_rows = screen->size.rows - 2;
        draw_help(screen);
        draw_keys(screen);
    } else {
        screen->body_top = draw_summary(screen) + 1;
        screen->body_rows = screen->size.rows - screen->body_top - 1;
        if (shows_usage(screen))
            draw_usage(screen);
        else if (screen->layout == LAYOUT_GRID)
            draw_grid(screen);
        else
            draw_table(screen);
        draw_keys(screen);
    }
    terminal_show();
}
