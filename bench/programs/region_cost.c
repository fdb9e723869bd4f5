/* Prints the nanoseconds that a region's beginning and end take together, within another region. */
#include "base/clock.h"
#include "prony/region.h"

#include <stdio.h>
#include <stdlib.h>

enum { PAIRS = 500000 };

int main(void)
{
    struct prony_region_options options = {.size = sizeof options, .events = ""};
    if (prony_region_setup(&options) < 0 || prony_region_begin("outer") < 0)
        return EXIT_FAILURE;
    int64_t start_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID); /* with the sampler's threads */
    for (int i = 0; i < PAIRS; i++)
        if (prony_region_begin("assemble matrix") < 0 || prony_region_end("assemble matrix") < 0)
            return EXIT_FAILURE;
    printf("%f\n", (double)(clock_ns(CLOCK_PROCESS_CPUTIME_ID) - start_ns) / PAIRS);
    return EXIT_SUCCESS;
}
