/* Writes JSON, and reads back the documents that we save. */
#pragma once

#include "base/error.h"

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

/* A saved document starts with its format's name and version. */
struct json_format {
    const char *name; /* as the document gives it */
    int version;
    const char *what; /* for people: "a baseline" */
};

json_t *json_document(const struct json_format *format);

/* Replaces the file whole or not at all, keeping its mode and any symbolic link to it. */
int json_save(const char *path, const json_t *document);

/* Takes UTF-8 or marked UTF-16. Refuses another format, a later version, or more than 64 MiB. */
int json_load(const char *path, const struct json_format *format, json_t **document);

/* The two steps of json_load(), for a format that once had no name. */
int json_read(const char *path, json_t **document);
int json_check_format(const char *path, const struct json_format *format, const json_t *document);

enum json_kind { KIND_OBJECT, KIND_LIST, KIND_TEXT, KIND_NUMBER, KIND_COUNT, KIND_FLAG };

/* A member of that kind; or NULL, with an error that names it as `where` and then `key`. */
json_t *json_member(const json_t *object, const char *where, const char *key, enum json_kind kind);

/* Appends a string to a list, such as one of warnings. The second takes over the text. */
void json_append_printf(json_t *list, const char *format, ...) PRINTF_LIKE(2, 3);
void json_append_text(json_t *list, char *text);
