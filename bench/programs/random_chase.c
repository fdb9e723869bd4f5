/* Prints the nanoseconds for one load of a shuffled cycle of so many KiB. It shares no code with
 * the triggers, whose latency it checks. */
#include "base/clock.h"
#include "base/number.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

struct line {
    _Alignas(64) struct line *next;
};

static struct line *follow(struct line *line, uint64_t loads)
{
    while (loads-- > 0)
        line = *(struct line *volatile *)&line->next;
    return line;
}

int main(int argc, char **argv)
{
    uint64_t kib, loads;
    if (argc != 3 || !parse_u64(argv[1], &kib) || !parse_u64(argv[2], &loads) || kib == 0)
        return 2;
    size_t bytes = ((kib << 10) / HUGE_PAGE + 1) * HUGE_PAGE;
    size_t count = (kib << 10) / sizeof(struct line);
    struct line *lines = aligned_alloc(HUGE_PAGE, bytes);
    if (!lines)
        return 1;
    madvise(lines, bytes, MADV_HUGEPAGE);

    /* Sattolo's shuffle leaves a single cycle. */
    for (size_t i = 0; i < count; i++)
        lines[i].next = &lines[i];
    for (size_t i = count; i-- > 1;) {
        struct line *other = &lines[(size_t)lrand48() % i], *next = other->next;
        other->next = lines[i].next;
        lines[i].next = next;
    }

    struct line *line = follow(lines, count < loads ? count : loads);
    int64_t start_ns = monotonic_ns();
    follow(line, loads);
    printf("%g\n", (double)(monotonic_ns() - start_ns) / (double)loads);
    free(lines);
    return 0;
}
