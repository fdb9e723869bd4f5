#include "base/clock.h"

#include "base/file.h"
#include "base/number.h"
#include "base/text.h"

#include <errno.h>

int64_t time_namespace_offset_ns(void)
{
    char text[256];
    path_read_text("/proc/self/timens_offsets", text, sizeof text);
    const char *rest = text_field(text, "monotonic");
    double seconds;
    uint64_t ns;
    return scan_double(&rest, &seconds) && scan_u64(&rest, &ns)
               ? (int64_t)seconds * SECOND + (int64_t)ns
               : 0;
}

void sleep_until(int64_t time_ns)
{
    struct timespec until = timespec_of(time_ns);
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR)
        continue;
}
