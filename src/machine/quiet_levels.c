#include "machine/quiet_levels.h"

#include "base/atomic_file.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "base/sysroot.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

/* The file holds each level in thousandths, and then the monotonic time at which it was saved. */
enum { NUMBER_SIZE = 24 };

static int64_t parse_levels(const char *text, double *levels, size_t count)
{
    uint64_t number, now_ns = (uint64_t)monotonic_ns();
    for (size_t i = 0; i < count && scan_u64(&text, &number); i++)
        levels[i] = (double)number / 1000;
    if (!scan_u64(&text, &number) || number > now_ns || scan_u64(&text, &(uint64_t){0}))
        return -1;
    return (int64_t)(now_ns - number);
}

int64_t quiet_levels_load(const char *name, double *levels, size_t count)
{
    size_t size = (count + 2) * NUMBER_SIZE;
    char path[PATH_SIZE], *text = malloc(size);
    int64_t age_ns = -1;
    if (text && user_file(path, sizeof path, name, false) && path_read_text(path, text, size) >= 0)
        age_ns = parse_levels(text, levels, count);
    free(text);
    if (age_ns < 0)
        memset(levels, 0, count * sizeof *levels);
    return age_ns < 0 ? 0 : age_ns;
}

void quiet_levels_save(const char *name, const double *levels, size_t count)
{
    char path[PATH_SIZE], *text = malloc((count + 1) * NUMBER_SIZE), *end = text;
    if (text && user_file(path, sizeof path, name, true)) {
        for (size_t i = 0; i < count; i++, end += strlen(end))
            text_format(end, NUMBER_SIZE, "%010lld ", (long long)(levels[i] * 1000));
        text_format(end, NUMBER_SIZE, "%020lld\n", (long long)monotonic_ns());
        atomic_file_write(path, text, strlen(text), ATOMIC_PRIVATE);
    }
    free(text);
}
