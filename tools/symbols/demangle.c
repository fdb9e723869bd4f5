#include "symbols/demangle.h"

#include "base/shared_library.h"
#include "base/text.h"
#include "util/alloc.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define ANONYMOUS "(anonymous namespace)::"
#define DECLTYPE  "decltype ("

static char *demangled(const char *symbol)
{
    static char *(*demangle)(const char *symbol, char *buffer, size_t *size, int *status);
    static bool tried;
    if (!tried) {
        const struct library_symbol wanted = {"__cxa_demangle", &demangle};
        if (shared_library_load("libstdc++.so.6", "libstdc++6", &wanted, 1) < 0)
            shared_library_load("libc++abi.so.1", "libc++abi1", &wanted, 1);
        tried = true;
    }
    int status;
    return demangle ? demangle(symbol, NULL, NULL, &status) : NULL;
}

char *demangle_symbol(const char *symbol)
{
    static const char *const suffixes[] = {".isra.",     ".part.", ".constprop.",
                                           ".lto_priv.", ".llvm.", "@"};
    char *name = must(strdup(symbol));
    for (size_t i = 0; i < LENGTH(suffixes); i++) {
        char *suffix = strstr(name, suffixes[i]);
        if (suffix && suffix > name)
            *suffix = '\0';
    }
    if (ends_with(name, ".cold"))
        *strrchr(name, '.') = '\0';

    char *readable = starts_with(name, "_Z") ? demangled(name) : NULL;
    if (!readable)
        return name;
    free(name);
    return readable;
}

static size_t word_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return length;
}

/* The length of "operator<<", "operator()" or "operator new" up to its blank; else 0. */
static size_t operator_length(const char *text)
{
    if (!starts_with(text, "operator") || word_length(text) != strlen("operator"))
        return 0;
    const char *sign = text + strlen("operator");
    size_t length = starts_with(sign, "()") ? 2 : strspn(sign, "<>=-");
    return (size_t)(sign - text) + length + (sign[length] == ' ');
}

char *short_name(const char *whole)
{
    char *brief = must(strdup(whole)), *end = brief;
    if (!strchr(whole, '(') || strstr(whole, ".(")) /* the second is Go */
        return brief;

    const char *name = whole;
    bool after_parameters = false;
    for (size_t depth = 0, length; *name; name += length) {
        if (depth == 0 && starts_with(name, DECLTYPE)) { /* its brackets hold no parameters */
            length = strlen(DECLTYPE);
            depth++;
        } else if ((length = operator_length(name)) || (length = word_length(name))) {
            end = depth ? end : mempcpy(end, name, length);
        } else if (starts_with(name, ANONYMOUS)) {
            length = strlen(ANONYMOUS);
        } else if (*name == ' ' && depth == 0) { /* after the return type, or before "const" */
            length = after_parameters ? strcspn(name, ":") : 1;
            end = after_parameters ? end : brief;
        } else {
            length = 1;
            after_parameters |= depth == 0 && *name == '(';
            depth += *name == '<' || *name == '(';
            if (depth == 0)
                *end++ = *name;
            depth -= depth > 0 && (*name == '>' || *name == ')');
        }
    }
    if (end > brief && end[-1] == ' ')
        end--;
    if (end > brief) /* or else it was no C++, such as the process "(sd-pam)" */
        *end = '\0';
    else
        memcpy(brief, whole, strlen(whole) + 1);
    return brief;
}

char *unknown_symbol_name(const char *path)
{
    if (strcmp(path, "//anon") == 0 || !*path)
        return text_new("[generated code]");
    return *path == '[' ? text_new("%s", path) : text_new("[%s]", basename(path));
}
