/* Functions' names for people. Free the results. */
#pragma once

/* A symbol without its version, and without the suffix of a compiler's copy or fragment. A C++
 * name is spelled out, where the machine has a C++ library. */
char *demangle_symbol(const char *symbol);

/* A C++ name without its result, template arguments and parameters; any other as it is. */
char *short_name(const char *whole);

/* For code that no symbol covers: its file's name, in brackets. */
char *nameless_name(const char *path);
