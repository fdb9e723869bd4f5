#include "profile/names.h"

#include "base/shared_library.h"
#include "base/text.h"
#include "common/memory.h"

#include <stdlib.h>
#include <string.h>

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

char *readable_name(const char *symbol)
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

    char *spelled = starts_with(name, "_Z") ? demangled(name) : NULL;
    if (!spelled)
        return name;
    free(name);
    return spelled;
}

char *nameless_name(const char *path)
{
    if (strcmp(path, "//anon") == 0 || !*path)
        return text_new("[generated code]");
    return *path == '[' ? text_new("%s", path) : text_new("[%s]", basename(path));
}
