#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>

/* Both always terminate `buffer`, and return false where the text was cut to fit. */
bool text_format(char *buffer, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);
bool text_copy(char *buffer, size_t size, const char *text);

bool starts_with(const char *text, const char *prefix);
bool ends_with(const char *text, const char *suffix);

/* Drops white space from both ends, in place. */
char *text_trim(char *text);

/* Whether `word` is one of the blank-separated words of `list`. */
bool has_word(const char *list, const char *word);

/* What follows `key` and its blanks or colon, on the first line that starts so; or NULL. */
const char *text_field(const char *text, const char *key);

/* Whether `name` matches one of the NULL-terminated globs. No globs at all match every name. */
bool matches_globs(const char *const *globs, const char *name);
