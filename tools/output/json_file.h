/* Documents that we write and later read back. Each starts with its format's name and version. */
#pragma once

#include "output/json.h"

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

enum json_kind { KIND_OBJECT, KIND_LIST, KIND_TEXT, KIND_NUMBER, KIND_COUNT, KIND_FLAG };

/* A member of that kind; or NULL, with an error that names it as `where` and then `key`. */
json_t *json_member(const json_t *object, const char *where, const char *key, enum json_kind kind);

/* Takes over the text. */
void json_append_text(json_t *list, char *text);
