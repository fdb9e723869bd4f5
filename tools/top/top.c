#include "top/top.h"

#include "base/array.h"
#include "process/signals.h"
#include "top/screen.h"

#include <poll.h>
#include <unistd.h>

/* Long enough for two samples of each probe. */
#define WARM_UP_TIME (300 * MILLISECOND)

/* Start in the grid view if the table is longer than this many screens. */
enum { MAX_SCREENS = 3 };

static void close_usage(struct top_screen *screen)
{
    if (screen->usage_is_open)
        attribution_close(&screen->usage);
    screen->usage = (struct attribution_table){0};
}

/* Reading every process takes time, so it is done only for the views that need it. */
static void update_usage(struct top_screen *screen)
{
    struct attribution_table *table = &screen->usage;
    if (shows_usage(screen) && !screen->usage_is_open)
        attribution_open(table, &(struct attribution_options){{MAX_CGROUPS, 0}, true});
    if (!shows_usage(screen))
        close_usage(screen);
    screen->usage_is_open = shows_usage(screen);
    if (screen->usage_is_open && attribution_is_due(table, screen->latest, 0)) {
        attribution_restart(table);
        attribution_scan(table, screen->latest);
    }
}

static void change_layout(struct top_screen *screen, enum top_layout layout)
{
    if (!shows_usage(screen))
        screen->machine_layout = screen->layout;
    screen->layout = layout == screen->layout ? screen->machine_layout : layout;
    screen->order = screen->order == USAGE_THROTTLED ? USAGE_CPU : screen->order;
    screen->shows_help = false;
    screen->scroll = 0;
}

static void handle_key(struct top_screen *screen, int key)
{
    if (key == 'v' || key == '\t') {
        change_layout(screen, (screen->layout + 1) % LAYOUTS);
    } else if (key == 'c' || key == 'p') {
        change_layout(screen, key == 'c' ? LAYOUT_SERVICES : LAYOUT_PROCESSES);
    } else if (key == '?' || key == 'h') {
        screen->shows_help = !screen->shows_help;
        screen->scroll = 0;
    } else if (key == 's' && shows_usage(screen)) {
        choose_next_order(screen);
        screen->scroll = 0;
    } else if (key == 'm') {
        do
            screen->metric = (screen->metric + 1) % METRIC_COUNT;
        while (!tree_has_metric(&screen->tree, screen->metric));
    } else if (key == 's') {
        screen->sorted = !screen->sorted;
        screen->scroll = 0;
    } else if (key == PRESS_UP || key == 'k') {
        screen->scroll--;
    } else if (key == PRESS_DOWN || key == 'j') {
        screen->scroll++;
    } else if (key == PRESS_PAGE_UP) {
        screen->scroll -= screen->body_rows;
    } else if (key == PRESS_PAGE_DOWN || key == ' ') {
        screen->scroll += screen->body_rows;
    } else if (key == PRESS_HOME || key == 'g') {
        screen->scroll = 0;
    } else if (key == PRESS_END || key == 'G') {
        screen->scroll = screen->body_length;
    }
}

/* Returns false when the user or a signal asks to quit. */
static bool handle_keys_until(struct top_screen *screen, const struct signal_queue *stops,
                              int64_t deadline_ns)
{
    struct pollfd waits[] = {{stops->fd, POLLIN}, {STDIN_FILENO, POLLIN}};
    for (int64_t left_ns; (left_ns = deadline_ns - monotonic_ns()) > 0;) {
        struct timespec left = timespec_of(left_ns);
        /* A change of size interrupts this, and then comes as a key. */
        if (ppoll(waits, LENGTH(waits), &left, NULL) > 0 &&
            (waits[0].revents || (waits[1].revents & ~POLLIN)))
            return false;
        for (int key; (key = terminal_key()) != PRESS_NONE;) {
            if (key == 'q' || key == 'Q')
                return false;
            handle_key(screen, key);
            draw_screen(screen);
        }
    }
    return true;
}

static int refresh_loop(struct latest_values *latest, struct signal_queue *stops,
                        int64_t interval_ns)
{
    struct top_screen screen = {.latest = latest, .interval_ns = interval_ns};
    if (!latest_values_are_ready(latest) && signal_queue_wait(stops, monotonic_ns() + WARM_UP_TIME))
        return 0;

    int status;
    for (int64_t due_ns = monotonic_ns(); (status = latest_values_update(latest)) == 0;) {
        bool is_first = !screen.tree.items;
        tree_update(&screen.tree, latest);
        update_usage(&screen);
        draw_screen(&screen);
        if (is_first && screen.body_rows > 0 &&
            screen.body_length > MAX_SCREENS * screen.body_rows) {
            screen.layout = LAYOUT_GRID;
            draw_screen(&screen);
        }
        /* After a suspension, go on from now. */
        due_ns = (monotonic_ns() - due_ns < interval_ns ? due_ns : monotonic_ns()) + interval_ns;
        if (!handle_keys_until(&screen, stops, due_ns))
            break;
    }
    close_usage(&screen);
    tree_free(&screen.tree);
    return status;
}

int run_top_screen(const struct source_options *sources, int64_t interval_ns)
{
    struct connection_options request = {.sources = *sources};
    struct latest_values latest;
    struct signal_queue stops;
    /* Any daemon is fast enough for the default interval; a shorter one needs a daemon to match. */
    if (interval_ns < SECOND)
        request.interval_ns = interval_ns;

    int status = signal_queue_open(&stops, stop_signals());
    if (status < 0)
        return status;
    if ((status = latest_values_open(&latest, &request, 0)) == 0) {
        if ((status = terminal_open()) == 0)
            status = refresh_loop(&latest, &stops, interval_ns);
        terminal_close();
        latest_values_close(&latest);
    }
    signal_queue_wait(&stops, 0); /* consumes the signal that ended the loop, if any */
    signal_queue_close(&stops);
    return status;
}
