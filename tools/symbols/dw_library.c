#include "symbols/dw_library.h"

#include "base/array.h"
#include "base/shared_library.h"
#include "symbols/dw_object.h"

#define SYMBOL(name) {#name, &dw.name},

struct libdw dw;

int objects_load_library(void)
{
    static const struct library_symbol symbols[] = {LIBDW_FUNCTIONS(SYMBOL)};
    return shared_library_load("libdw.so.1", "libdw1", symbols, LENGTH(symbols));
}
