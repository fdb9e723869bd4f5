#include "base/clock.h"

#include <errno.h>

void sleep_until(int64_t time_ns)
{
    struct timespec until = timespec_of(time_ns);
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR)
        continue;
}
