/* The whole screen and the keyboard, through ncurses. There is one terminal. */
#pragma once

#include "base/error.h"

#include <stdbool.h>

enum text_style {
    STYLE_PLAIN,
    STYLE_BOLD,
    STYLE_DIM,
    STYLE_HEADER,
    STYLE_OK,
    STYLE_WARNING,
    STYLE_CRITICAL
};

/* Other keys are their characters. */
enum terminal_key {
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

/* Fails with no side effect if there is no suitable terminal. Once open, the terminal is restored
 * however the process ends, except by SIGKILL. */
int terminal_open(void);
void terminal_close(void);

bool terminal_has_utf8(void);

/* Does not block. */
int terminal_key(void);

/* Drawing: begin on a blank screen, put text, and show it. */
struct screen_size terminal_begin(void);
void terminal_show(void);

/* Clips the text at the screen's edge, and shows what cannot be printed as '?'. Returns the column
 * after it. */
int terminal_put(int row, int column, enum text_style style, const char *format, ...)
    PRINTF_LIKE(4, 5);
