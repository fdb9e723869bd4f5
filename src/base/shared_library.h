/* Large libraries that few commands need are loaded on demand, to keep start-up short. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#define LIBRARY_POINTER(name) __typeof__(name) *(name);
#define LIBRARY_NAME(name)    #name /* after expansion: ICU adds its version to each name */

struct library_symbol {
    const char *name;
    void *address;    /* of the function pointer to fill */
    bool is_optional; /* the pointer is NULL if the library lacks it */
};

/* Loads `soname` permanently. The error names the Debian package that holds it. */
int shared_library_load(const char *soname, const char *package,
                        const struct library_symbol *symbols, size_t count);
