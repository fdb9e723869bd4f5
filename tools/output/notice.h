/* What the program says beside its results. Any text from outside is safe to pass. */
#pragma once

#include "base/error.h"

#include <jansson.h>
#include <stdio.h>

/* Names the command in every later notice. */
void notice_as(const char *command);

/* Prints the line "prony COMMAND: TEXT" on standard error. */
void notice(const char *format, ...) PRINTF_LIKE(1, 2);

/* Paragraphs that fit the line: plain text, and "LABEL TEXT" indented by `margin`. */
void print_wrapped(FILE *stream, const char *style, const char *text);
void print_paragraph(FILE *stream, int margin, const char *style, const char *label,
                     const char *text);
void print_warning(FILE *stream, int margin, const char *text);
void print_warnings(FILE *stream, int margin, const json_t *warnings);
