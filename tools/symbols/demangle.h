/* Readable function names. The caller frees each result. */
#pragma once

/* Strips the symbol version and any suffix of a compiler's clone, such as ".isra.0". Demangles a
 * C++ name if a C++ runtime library is installed. */
char *demangle_symbol(const char *symbol);

/* Strips the return type, template arguments and parameters from a C++ name. */
char *short_name(const char *whole);

/* Names code that has no symbol: its file's name, in brackets. */
char *unknown_symbol_name(const char *path);
