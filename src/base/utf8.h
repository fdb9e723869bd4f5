/* UTF-8 text from outside: commands, file names, symbols and the like. */
#pragma once

#include <stddef.h>

/* The bytes in the character at `text`; 0 where it is not UTF-8. */
size_t utf8_length(const char *text);

/* The same, but 0 unless it is a control character: C0, DEL or C1. */
size_t utf8_control_length(const char *text);

/* Replaces each control character and each invalid byte with '?', in place. Returns `text`. */
char *utf8_sanitize(char *text);

/* The terminal columns that the first `size` bytes take, whatever the program's locale is. */
int utf8_width(const char *text, size_t size);
