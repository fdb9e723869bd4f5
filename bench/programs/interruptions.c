/* interruptions SECONDS: watches the clock, and prints the percentage of the time in which it was
 * kept from doing so. Unlike the time of a fixed job, that varies little with the host's speed. */
#include "base/clock.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    int64_t span_ns = (int64_t)((argc > 1 ? strtod(argv[1], NULL) : 1) * SECOND), away_ns = 0;
    int64_t last_ns = monotonic_ns(), end_ns = last_ns + span_ns;
    for (int64_t now_ns; (now_ns = monotonic_ns()) < end_ns; last_ns = now_ns)
        if (now_ns - last_ns > MICROSECOND / 2)
            away_ns += now_ns - last_ns;
    printf("%f\n", 100 * (double)away_ns / (double)span_ns);
    return EXIT_SUCCESS;
}
