/* Text for people. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* Escape sequences on a terminal, unless NO_COLOR is set; else empty strings. */
struct palette {
    const char *bold, *dim, *good, *warning, *reset;
};

const struct palette *palette_for(FILE *stream);

/* The terminal's width, within reason; 100 for anything else. */
size_t line_width(FILE *stream);

/* Prints `text` from `column`, where the cursor is, going on at that column on each new line. */
void print_wrapped(FILE *stream, size_t column, const char *text);

/* Prints text from outside, with '?' for whatever would drive a terminal. */
void print_sanitized(FILE *stream, const char *text);

/* The words as one would type them to a shell. Free the result. */
char *shell_words(char *const *words);

struct amount {
    char text[72];
};

/* "1.25 s", "340 ms", "2,900 MHz", "12.5 MiB", "1,234,567". */
struct amount format_amount(double value, const char *unit);
