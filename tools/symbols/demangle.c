#include "symbols/demangle.h"

#include "base/shared_library.h"
#include "base/text.h"
#include "util/alloc.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#ifdef HAVE_LIBIBERTY
#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>
#include <setjmp.h>
#endif

#define ANONYMOUS "(anonymous namespace)::"
#define DECLTYPE  "decltype ("
#define CLONE     " [clone "
#define ELLIPSIS  ".."

#ifdef HAVE_LIBIBERTY
struct rust_name {
    char text[16 << 10];
    size_t length;
    jmp_buf too_long; /* back-references let a short symbol expand exponentially */
};

static void append_to_name(const char *text, size_t length, void *context)
{
    struct rust_name *name = context;
    if (length > sizeof name->text - name->length)
        longjmp(name->too_long, 1);
    if (length > 0) /* or else the text may be NULL */
        memcpy(name->text + name->length, text, length);
    name->length += length;
}

static char *demangle_rust(const char *symbol)
{
    struct rust_name name;
    name.length = 0;
    if (setjmp(name.too_long))
        return NULL;
    return rust_demangle_callback(symbol, DMGL_NO_OPTS, append_to_name, &name)
               ? must(strndup(name.text, name.length))
               : NULL;
}
#else
static char *demangle_rust(const char *symbol)
{
    (void)symbol;
    return NULL;
}
#endif

static char *demangle_cpp(const char *symbol)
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

bool is_mangled(const char *symbol)
{
    return starts_with(symbol, "_Z") || starts_with(symbol, "_R");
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

    /* Rust's legacy mangling is valid C++ too, so it goes first. */
    char *readable = is_mangled(name) ? demangle_rust(name) : NULL;
    if (!readable && starts_with(name, "_Z"))
        readable = demangle_cpp(name);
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

/* What follows the angle bracket at `text` and its match. Rust's "->" closes nothing. */
static const char *after_brackets(const char *text)
{
    size_t depth = 0;
    do {
        depth += *text == '<';
        depth -= *text == '>' && text[-1] != '-';
    } while (*++text && depth > 0);
    return text;
}

/* Go has brackets around a receiver, and Rust within angle brackets. A script's name has a path, or
 * starts with its kind, as in "RegExp:(a|b)". */
static bool has_parameters(const char *name)
{
    const char *colon = name + word_length(name);
    if (strstr(name, ".(") || strstr(name, ":/") || (colon[0] == ':' && colon[1] != ':'))
        return false;
    while (*name && *name != '(') {
        size_t length = MAX(operator_length(name), word_length(name));
        if (length && starts_with(name, "operator()"))
            return true;
        name = *name == '<' ? after_brackets(name) : name + MAX(length, 1);
    }
    return *name;
}

static void copy_without_turbofish(char *into, const char *name)
{
    while (*name)
        if (starts_with(name, "::<") && !starts_with(name, "::<impl "))
            name = after_brackets(name + 2);
        else
            *into++ = *name++;
    *into = '\0';
}

char *short_name(const char *whole)
{
    char *brief = must(strdup(whole)), *end = brief;
    if (!has_parameters(whole)) {
        if (!starts_with(whole, "py::") && !starts_with(whole, "::"))
            copy_without_turbofish(brief, whole);
        return brief;
    }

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
        } else if (starts_with(name, CLONE "._omp_fn")) { /* a parallel region in the function */
            size_t suffix = strcspn(name + strlen(CLONE), "]");
            end = mempcpy(end, name + strlen(CLONE), suffix);
            break;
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

struct name_part own_name(const char *name)
{
    /* A script's path follows its function. */
    size_t end = strlen(name);
    static const char *const paths[] = {":/", " /", " file:", " node:", ":<"};
    for (size_t i = 0; i < LENGTH(paths); i++) {
        const char *path = strstr(name, paths[i]);
        if (path && path > name && path[-1] != ':')
            end = MIN(end, (size_t)(path - name));
    }

    /* The last word outside angle brackets. A closure has no name but its function's. */
    struct name_part own = {0, end};
    for (const char *at = name; at < name + end;) {
        size_t length = *at == '{' ? strcspn(at, ":") : word_length(at);
        if (length && *at != '{' && !isdigit((unsigned char)*at) && !starts_with(at, "_omp_fn") &&
            !starts_with(at, "operator"))
            own.start = (size_t)(at - name);
        at = *at == '<' ? after_brackets(at) : at + MAX(length, 1);
        own.end = length ? MIN((size_t)(at - name), end) : own.end;
    }
    own.end = strstr(name + own.start, "operator") ? end : own.end;
    return own;
}

static bool is_within_character(char byte)
{
    return (byte & 0xc0) == 0x80;
}

char *elide_name(const char *name, size_t room)
{
    size_t end = strlen(name), kept = room - strlen(ELLIPSIS);
    if (end <= room)
        return must(strdup(name));

    struct name_part own = own_name(name);
    size_t head = MAX(own.end, kept / 2);
    if (own.end > kept) {
        end = own.end;
        head = MIN(kept / 3, kept - MIN(own.end - own.start, kept));
    }
    size_t tail = end - (kept - head);
    while (head > 0 && is_within_character(name[head]))
        head--;
    while (tail < end && is_within_character(name[tail]))
        tail++;
    return text_new("%.*s" ELLIPSIS "%.*s", (int)head, name, (int)(end - tail), name + tail);
}

char *unknown_symbol_name(const char *path)
{
    return *path == '[' ? text_new("%s", path) : text_new("[%s]", basename(path));
}
