#include "source/memory/idle_latency.h"

#include "base/atomic_file.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "base/sysroot.h"
#include "base/text.h"
#include "base/user_directory.h"

#include <string.h>

#define RISE_PER_HOUR 0.2

static bool find_file(char path[PATH_SIZE], bool create)
{
    char directory[PATH_SIZE];
    return user_directory(directory, sizeof directory, create) == 0 &&
           text_format(path, PATH_SIZE, "%s/quiet-memory", directory);
}

double idle_latency_aged(double ns, int64_t age_ns)
{
    return ns * (1 + RISE_PER_HOUR * seconds_of(age_ns) / 3600);
}

/* The file holds picoseconds, and the monotonic time at which they were measured. */
double idle_latency_load(void)
{
    char path[PATH_SIZE], text[64];
    const char *numbers = text;
    uint64_t ps, time_ns, now_ns = (uint64_t)monotonic_ns();
    if (!find_file(path, false) || path_read_text(path, text, sizeof text) < 0 ||
        !scan_u64(&numbers, &ps) || !scan_u64(&numbers, &time_ns) || time_ns > now_ns)
        return 0;
    return idle_latency_aged((double)ps / 1000, (int64_t)(now_ns - time_ns));
}

void idle_latency_save(double ns)
{
    char path[PATH_SIZE], text[64];
    text_format(text, sizeof text, "%010lld %020lld\n", (long long)(ns * 1000),
                (long long)monotonic_ns());
    if (find_file(path, true))
        atomic_file_write(path, text, strlen(text), ATOMIC_PRIVATE);
}
