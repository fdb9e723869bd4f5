/* Text for people. */
#pragma once

#include "base/text_table.h"

#include <stdbool.h>
#include <stdio.h>

/* On a terminal, unless NO_COLOR is set. */
bool uses_colour(FILE *stream);

/* The terminal's width, within reason; 100 for anything else. */
size_t line_width(FILE *stream);

/* Prints text, sanitised but for the line feeds that start and end `format` itself. The style is
 * one of base/text_table.h, or NULL. */
void print_styled(FILE *stream, const char *style, const char *format, ...) PRINTF_LIKE(3, 4);

/* The words as one would type them to a shell. Free the result. */
char *shell_words(char *const *words);

struct value_text {
    char text[72];
};

/* "1.25 s", "340 ms", "2,900 MHz", "12.5 MiB", "1,234,567". */
struct value_text format_value(double value, const char *unit);
