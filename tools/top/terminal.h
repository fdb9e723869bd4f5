/* The whole screen and the keyboard, through ncurses. There is one terminal. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

enum ink { INK_PLAIN, INK_BOLD, INK_FAINT, INK_BAR, INK_CALM, INK_WARM, INK_HOT };

/* Other keys are their characters. */
enum key {
    PRESS_NONE = -1,
    PRESS_UP = 256,
    PRESS_DOWN,
    PRESS_PAGE_UP,
    PRESS_PAGE_DOWN,
    PRESS_HOME,
    PRESS_END,
    PRESS_OTHER /* a change of size too */
};

struct screen_size {
    int rows, columns;
};

/* Fails, having changed nothing, where there is no terminal fit for it. Once open, the terminal is
 * put back as it was however the process ends, short of SIGKILL. */
int terminal_open(void);
void terminal_close(void);

bool terminal_has_utf8(void);

/* Never waits. */
int terminal_key(void);

/* Drawing: begin on a blank screen, put text, and show it. */
struct screen_size terminal_begin(void);
void terminal_show(void);

/* Cuts the text at the screen's edge. Gives the column after it. */
int terminal_put(int row, int column, enum ink ink, const char *format, ...) PRINTF_LIKE(4, 5);
