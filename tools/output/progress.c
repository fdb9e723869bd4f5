#include "output/progress.h"

#include "base/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { BAR_WIDTH = 24 };

/* Drawing wakes the terminal, which competes with what is measured. */
#define DRAW_PERIOD (200 * MILLISECOND)

void progress_show(struct progress_bar *progress, double share, const char *label)
{
    const char *terminal = getenv("TERM");
    int64_t now_ns = monotonic_ns();
    if (now_ns - progress->drawn_ns < DRAW_PERIOD || !isatty(STDERR_FILENO) || !terminal ||
        strcmp(terminal, "dumb") == 0)
        return;

    char bar[BAR_WIDTH + 1] = "";
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i + 1 <= share * BAR_WIDTH ? '#' : '.';
    fprintf(stderr, "\r[%s] %s\033[K", bar, label);
    fflush(stderr);
    progress->drawn_ns = now_ns;
}

void progress_clear(struct progress_bar *progress)
{
    if (progress->drawn_ns) {
        fputs("\r\033[K", stderr);
        fflush(stderr);
    }
}
