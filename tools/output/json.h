#pragma once

#include <jansson.h>
#include <stdio.h>

/* A string from any bytes: those that are not UTF-8 become U+FFFD. NULL gives null. */
json_t *json_text(const char *text);

/* A whole number where it is one, and null where it is not a number. */
json_t *json_quantity(double value);

enum json_audience {
    JSON_EXACT,    /* control characters are escaped, so that a program reads the same text back */
    JSON_FOR_PAGE, /* they become '?', and '<' is escaped, so that no text can end the script */
};

/* `flags` are those of json_dumpf(). */
void json_write(FILE *stream, const json_t *value, size_t flags, enum json_audience audience);

/* Prints the document and releases it. A failure stays in the stream's error flag. */
void json_print(FILE *stream, json_t *document);
