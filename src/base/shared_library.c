#include "base/shared_library.h"

#include "base/error.h"

#include <dlfcn.h>
#include <string.h>

int shared_library_load(const char *soname, const char *package,
                        const struct library_symbol *symbols, size_t count)
{
    void *library = dlopen(soname, RTLD_LAZY | RTLD_LOCAL);
    if (!library)
        return fail(-ELIBACC, "cannot load %s; install the package %s", soname, package);

    for (size_t i = 0; i < count; i++) {
        void *function = dlsym(library, symbols[i].name);
        if (!function && !symbols[i].is_optional)
            return fail(-ELIBBAD, "%s has no %s; upgrade the package %s", soname, symbols[i].name,
                        package);
        memcpy(symbols[i].address, &function, sizeof function);
    }
    return 0;
}
