#include "top/terminal.h"

#ifdef HAVE_NCURSES

#include "base/array.h"
#include "base/shared_library.h"
#include "output/format.h"

#define NCURSES_NOMACROS
#include <curses.h>
#include <langinfo.h>
#include <locale.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <wchar.h>

/* clang-format off */
#define FUNCTIONS(X)                                                                               \
    X(newterm) X(endwin) X(tigetstr) X(cbreak) X(noecho) X(keypad) X(nodelay) X(curs_set)          \
    X(has_colors) X(start_color) X(use_default_colors) X(init_pair) X(getmaxx) X(getmaxy)          \
    X(werase) X(wattrset) X(mvwaddnstr) X(wrefresh) X(clearok) X(wgetch)
/* clang-format on */

#define SYMBOL(name) {#name, &curses.name},

enum { CONTROL_L = 'L' - '@', MAX_TEXT_BYTES = 1024 };

static struct {
    FUNCTIONS(LIBRARY_POINTER)
    WINDOW **stdscr;
} curses;

static WINDOW *window; /* NULL while the terminal is as we found it */
static bool in_colour;

void terminal_close(void)
{
    if (window)
        curses.endwin();
    window = NULL;
}

/* Not async-signal-safe, but the process is about to die anyway. */
static void close_and_reraise(int number)
{
    terminal_close();
    raise(number);
}

static void close_on_any_exit(void)
{
    static const int fatal[] = {SIGQUIT, SIGILL,  SIGTRAP, SIGABRT, SIGBUS,  SIGFPE,  SIGUSR1,
                                SIGSEGV, SIGUSR2, SIGPIPE, SIGALRM, SIGXCPU, SIGXFSZ, SIGSYS};
    struct sigaction action = {.sa_handler = close_and_reraise, .sa_flags = (int)SA_RESETHAND}, old;
    for (size_t i = 0; i < LENGTH(fatal); i++)
        if (sigaction(fatal[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
            sigaction(fatal[i], &action, NULL);
    atexit(terminal_close);
}

static void choose_colours(void)
{
    in_colour = uses_colour(stdout) && curses.has_colors() && curses.start_color() == OK &&
                curses.use_default_colors() == OK;
    if (in_colour) {
        curses.init_pair(STYLE_OK, COLOR_GREEN, -1);
        curses.init_pair(STYLE_WARNING, COLOR_YELLOW, -1);
        curses.init_pair(STYLE_CRITICAL, COLOR_RED, -1);
    }
}

int terminal_open(void)
{
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return fail(-ENOTTY,
                    "standard %s is not a terminal; for text, use 'prony get' or 'prony log'",
                    isatty(STDOUT_FILENO) ? "input" : "output");
    const struct library_symbol symbols[] = {FUNCTIONS(SYMBOL){"stdscr", &curses.stdscr}};
    int status = shared_library_load("libncursesw.so.6", "libncursesw6", symbols, LENGTH(symbols));
    if (status < 0)
        return status;

    setlocale(LC_CTYPE, "");
    const char *type = getenv("TERM");
    if (type && *type && curses.newterm(type, stdout, stdin))
        window = *curses.stdscr;
    if (!window || !curses.tigetstr("cup")) {
        terminal_close();
        return fail(-ENOTSUP, "cannot draw on a terminal of the type '%s'; try TERM=xterm",
                    type ? type : "");
    }
    close_on_any_exit();
    curses.cbreak();
    curses.noecho();
    curses.curs_set(0);
    curses.keypad(window, true);
    curses.nodelay(window, true);
    choose_colours();
    return 0;
}

bool terminal_has_utf8(void)
{
    return strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
}

int terminal_key(void)
{
    static const struct {
        int curses_key, key;
    } keys[] = {
        {ERR, PRESS_NONE},          {KEY_UP, PRESS_UP},           {KEY_DOWN, PRESS_DOWN},
        {KEY_PPAGE, PRESS_PAGE_UP}, {KEY_NPAGE, PRESS_PAGE_DOWN}, {KEY_HOME, PRESS_HOME},
        {KEY_END, PRESS_END},
    };
    int key = curses.wgetch(window);
    if (key == CONTROL_L)
        curses.clearok(window, true);
    for (size_t i = 0; i < LENGTH(keys); i++)
        if (key == keys[i].curses_key)
            return keys[i].key;
    return key < KEY_MIN ? key : PRESS_OTHER;
}

struct screen_size terminal_begin(void)
{
    curses.werase(window);
    return (struct screen_size){curses.getmaxy(window), curses.getmaxx(window)};
}

void terminal_show(void)
{
    curses.wrefresh(window);
}

static int attributes_of(enum text_style style)
{
    static const attr_t plain[] = {
        [STYLE_BOLD] = A_BOLD, [STYLE_DIM] = A_DIM, [STYLE_HEADER] = A_REVERSE};
    if (style < STYLE_OK)
        return (int)plain[style];
    return (int)(in_colour ? NCURSES_BITS(style, 0) : style == STYLE_CRITICAL ? A_BOLD : A_NORMAL);
}

struct glyph {
    int bytes, columns;
};

/* Replaces the first byte with '?' unless it starts a character that this locale can print. */
static struct glyph make_printable(char *text)
{
    wchar_t character;
    int bytes = mbtowc(&character, text, MB_CUR_MAX), columns = bytes > 0 ? wcwidth(character) : -1;
    if (columns >= 0)
        return (struct glyph){bytes, columns};
    *text = '?';
    return (struct glyph){1, 1};
}

int terminal_put(int row, int column, enum text_style style, const char *format, ...)
{
    char text[MAX_TEXT_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    /* ncurses would wrap what does not fit. */
    int start = column, edge = curses.getmaxx(window);
    size_t length = 0;
    while (text[length]) {
        struct glyph glyph = make_printable(text + length);
        if (column + glyph.columns > edge)
            break;
        column += glyph.columns;
        length += (size_t)glyph.bytes;
    }
    if (length > 0) {
        curses.wattrset(window, attributes_of(style));
        curses.mvwaddnstr(window, row, start, text, (int)length);
    }
    return column;
}

#endif
