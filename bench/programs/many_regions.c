/* many_regions COUNT: enters that many regions once each, in groups of 20 within an outer one. */
#include "base/text.h"
#include "prony/region.h"

#include <stdlib.h>

enum { GROUP = 20 };

int main(int argc, char **argv)
{
    long count = argc > 1 ? strtol(argv[1], NULL, 10) : 0;
    for (long first = 0; first < count; first += GROUP) {
        char outer[32], inner[32];
        text_format(outer, sizeof outer, "module %ld", first / GROUP);
        int status = prony_region_begin(outer);
        for (int i = 1; status == 0 && i < GROUP; i++) {
            text_format(inner, sizeof inner, "function %d", i);
            status = prony_region_begin(inner) | prony_region_end(inner);
        }
        if (status < 0 || prony_region_end(outer) < 0)
            return EXIT_FAILURE;
    }
    return EXIT_SUCCESS;
}
