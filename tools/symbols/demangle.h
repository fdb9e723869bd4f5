/* Readable function names. The caller frees each text that is returned. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Whether the symbol looks like one of C++ or Rust. */
bool is_mangled(const char *symbol);

/* Strips the symbol version and any suffix of a compiler's clone, such as ".isra.0". Demangles a
 * C++ name if a C++ runtime library is installed, and a Rust name in a build with libiberty. */
char *demangle_symbol(const char *symbol);

/* Strips the return type, template arguments and parameters from a C++ or Java name, and the
 * function's generic arguments from a Rust name. */
char *short_name(const char *whole);

/* Where a short name has the function's own name, without its scopes, types or source file. */
struct name_part {
    size_t start, end;
};
struct name_part own_name(const char *name);

/* Cuts the middle out of a short name to fit `room` bytes, at least 2, and keeps its own name. */
char *elide_name(const char *name, size_t room);

/* Names code that has no symbol: its file's name, in brackets. */
char *unknown_symbol_name(const char *path);
