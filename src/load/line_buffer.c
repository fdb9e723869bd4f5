#include "load/line_buffer.h"

#include "arch/kernels.h"
#include "base/error.h"

#include <sys/mman.h>

enum { HUGE_PAGE = 2 << 20 };

int line_buffer_open(struct line_buffer *buffer, size_t bytes)
{
    size_t mapped = (bytes / HUGE_PAGE + 2) * HUGE_PAGE;
    char *mapping = mmap(NULL, mapped, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return fail_errno("cannot get a buffer of %zu KiB", bytes >> 10);
    madvise(mapping, mapped, MADV_HUGEPAGE);
    *buffer = (struct line_buffer){
        .start = mapping + -(uintptr_t)mapping % HUGE_PAGE,
        .mapping = mapping,
        .mapped = mapped,
    };
    return 0;
}

void line_buffer_close(struct line_buffer *buffer)
{
    if (buffer->mapping)
        munmap(buffer->mapping, buffer->mapped);
    *buffer = (struct line_buffer){0};
}

void link_random_cycle(char *start, size_t count)
{
    /* A full-period linear congruential generator visits every number below a power of two once,
     * and ends at 0. XORing the high bits into the low ones, which have short periods, is a
     * bijection. */
    unsigned bits = 64 - (unsigned)__builtin_clzll((count - 1) | 2);
    uint64_t state = 0, mask = (UINT64_C(1) << bits) - 1;
    char *line = start;
    do {
        state = (state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407)) & mask;
        uint64_t next = state ^ state >> bits / 2;
        if (next < count)
            line = *(char **)line = start + next * LINE_BYTES;
    } while (state != 0);
}
