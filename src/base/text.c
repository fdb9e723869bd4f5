#include "base/text.h"

#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define BLANKS " \t\r\n"

bool text_format(char *buffer, size_t size, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(buffer, size, format, arguments);
    va_end(arguments);
    return length >= 0 && (size_t)length < size;
}

bool text_copy(char *buffer, size_t size, const char *text)
{
    size_t length = strnlen(text, size - 1);
    memcpy(buffer, text, length);
    buffer[length] = '\0';
    return text[length] == '\0';
}

bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

bool ends_with(const char *text, const char *suffix)
{
    size_t length = strlen(text), tail = strlen(suffix);
    return length >= tail && strcmp(text + length - tail, suffix) == 0;
}

char *text_trim(char *text)
{
    text += strspn(text, BLANKS);
    size_t length = strlen(text);
    while (length > 0 && strchr(BLANKS, text[length - 1]))
        text[--length] = '\0';
    return text;
}

bool has_word(const char *list, const char *word)
{
    size_t wanted = strlen(word);
    while (*(list += strspn(list, BLANKS))) {
        size_t length = strcspn(list, BLANKS);
        if (length == wanted && memcmp(list, word, length) == 0)
            return true;
        list += length;
    }
    return false;
}

const char *text_field(const char *text, const char *key)
{
    size_t length = strlen(key);
    for (const char *line = text; line; line = strchr(line, '\n')) {
        line += *line == '\n';
        if (strncmp(line, key, length) != 0)
            continue;
        size_t gap = strspn(line + length, " \t:");
        if (gap > 0)
            return line + length + gap;
    }
    return NULL;
}

bool matches_globs(const char *const *globs, const char *name)
{
    if (!globs || !*globs)
        return true;
    /* Most globs differ from the name in their plain prefix, and fnmatch is slow to tell. */
    for (; *globs; globs++)
        if (strncmp(*globs, name, strcspn(*globs, "*?[\\")) == 0 && fnmatch(*globs, name, 0) == 0)
            return true;
    return false;
}
