/* memory_stream read|memset|triad PASSES: streams through 192 MiB so many times. */
#include "base/number.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { BYTES = 192 << 20, COUNT = BYTES / sizeof(double), PER_LINE = 8, HUGE_PAGE = 2 << 20 };

static void read_pass(double *values)
{
    for (size_t i = 0; i < COUNT; i += PER_LINE)
        (void)((volatile double *)values)[i];
}

static void memset_pass(double *values)
{
    memset(values, 0, BYTES);
}

static void triad_pass(double *values)
{
    const double *b = values + COUNT / 3, *c = b + COUNT / 3;
    for (size_t i = 0; i < COUNT / 3; i++)
        values[i] = b[i] + 3 * c[i];
}

int main(int argc, char **argv)
{
    uint64_t passes;
    if (argc != 3 || !parse_u64(argv[2], &passes))
        return 2;
    void (*volatile pass)(double *) = strcmp(argv[1], "read") == 0     ? read_pass
                                      : strcmp(argv[1], "memset") == 0 ? memset_pass
                                      : strcmp(argv[1], "triad") == 0  ? triad_pass
                                                                       : NULL;
    double *values = pass ? aligned_alloc(HUGE_PAGE, BYTES) : NULL;
    if (!values)
        return 2;
    madvise(values, BYTES, MADV_HUGEPAGE);
    for (size_t i = 0; i < COUNT; i++) /* pages that differ, which a host cannot merge */
        values[i] = (double)i;
    while (passes-- > 0)
        pass(values);
    free(values);
    return 0;
}
