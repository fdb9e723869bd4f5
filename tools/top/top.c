#include "top/top.h"

#include "base/array.h"
#include "process/vigil.h"
#include "top/scene.h"

#include <poll.h>
#include <unistd.h>

/* Long enough for two turns of each probe. */
#define FIRST_TURN (300 * MILLISECOND)

/* A table longer than this many screens gives way to the grid, at first. */
enum { MAX_SCREENS = 3 };

static void obey(struct scene *scene, int key)
{
    if (key == 'v' || key == '\t') {
        scene->layout = (scene->layout + 1) % LAYOUTS;
        scene->scroll = 0;
    } else if (key == 'm') {
        do
            scene->dial = (scene->dial + 1) % DIALS;
        while (!parts_have(&scene->parts, scene->dial));
    } else if (key == 's') {
        scene->sorted = !scene->sorted;
        scene->scroll = 0;
    } else if (key == PRESS_UP || key == 'k') {
        scene->scroll--;
    } else if (key == PRESS_DOWN || key == 'j') {
        scene->scroll++;
    } else if (key == PRESS_PAGE_UP) {
        scene->scroll -= scene->body_rows;
    } else if (key == PRESS_PAGE_DOWN || key == ' ') {
        scene->scroll += scene->body_rows;
    } else if (key == PRESS_HOME || key == 'g') {
        scene->scroll = 0;
    } else if (key == PRESS_END || key == 'G') {
        scene->scroll = scene->body_length;
    }
}

/* Answers keys until the deadline. False when it is time to leave. */
static bool attend(struct scene *scene, const struct vigil *vigil, int64_t deadline_ns)
{
    struct pollfd waits[] = {{vigil->signal_fd, POLLIN}, {STDIN_FILENO, POLLIN}};
    for (int64_t left_ns; (left_ns = deadline_ns - monotonic_ns()) > 0;) {
        struct timespec left = timespec_of(left_ns);
        /* A change of size interrupts this, and then comes as a key. */
        if (ppoll(waits, LENGTH(waits), &left, NULL) > 0 &&
            (waits[0].revents || (waits[1].revents & ~POLLIN)))
            return false;
        for (int key; (key = terminal_key()) != PRESS_NONE;) {
            if (key == 'q' || key == 'Q')
                return false;
            obey(scene, key);
            draw_scene(scene);
        }
    }
    return true;
}

static int show(struct latest_values *latest, struct vigil *vigil, int64_t interval_ns)
{
    struct scene scene = {.latest = latest, .interval_ns = interval_ns};
    if (!latest_values_are_ready(latest) && vigil_wait(vigil, monotonic_ns() + FIRST_TURN))
        return 0;

    int status;
    for (int64_t due_ns = monotonic_ns(); (status = latest_values_update(latest)) == 0;) {
        bool is_first = !scene.parts.items;
        parts_update(&scene.parts, latest);
        draw_scene(&scene);
        if (is_first && scene.body_rows > 0 && scene.body_length > MAX_SCREENS * scene.body_rows) {
            scene.layout = LAYOUT_GRID;
            draw_scene(&scene);
        }
        /* After a suspension, go on from now. */
        due_ns = (monotonic_ns() - due_ns < interval_ns ? due_ns : monotonic_ns()) + interval_ns;
        if (!attend(&scene, vigil, due_ns))
            break;
    }
    parts_free(&scene.parts);
    return status;
}

int run_top_screen(const struct source_options *sources, int64_t interval_ns)
{
    struct watch_request request = {.sources = *sources};
    struct latest_values latest;
    struct vigil vigil;
    /* Any daemon will do for the usual interval; a shorter one asks for a daemon as fast. */
    if (interval_ns < SECOND)
        request.interval_ns = interval_ns;

    int status = vigil_open(&vigil, 0);
    if (status < 0)
        return status;
    if ((status = latest_values_open(&latest, &request, 0)) == 0) {
        if ((status = terminal_open()) == 0)
            status = show(&latest, &vigil, interval_ns);
        terminal_close();
        latest_values_close(&latest);
    }
    vigil_wait(&vigil, 0); /* takes the signal that ended the show, if one did */
    vigil_close(&vigil);
    return status;
}
