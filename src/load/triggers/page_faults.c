/* Writes to each page of a mapping, then discards them all with MADV_DONTNEED and starts again. */
#include "base/error.h"
#include "prony/load.h"

#include <sys/mman.h>
#include <unistd.h>

enum { PAGES = 256 };

struct pages {
    char *start;
    size_t page_bytes, next;
};

static int page_faults_open(void *state, struct prony_trigger_setup *setup)
{
    struct pages *self = state;
    setup->effects[PRONY_SYSCALLS] = 1.0 / PAGES;
    setup->effects[PRONY_INSTRUCTIONS] = 10;

    self->page_bytes = (size_t)sysconf(_SC_PAGESIZE);
    char *start = mmap(NULL, PAGES * self->page_bytes, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return fail_errno("cannot get pages");
    self->start = start;
    madvise(start, PAGES * self->page_bytes, MADV_NOHUGEPAGE);
    return 0;
}

static int64_t page_faults_fire(void *state, uint64_t count)
{
    struct pages *self = state;
    for (uint64_t fault = 0; fault < count; fault++) {
        *(volatile char *)(self->start + self->next * self->page_bytes) = 1;
        self->next = (self->next + 1) % PAGES;
        if (self->next == 0 && madvise(self->start, PAGES * self->page_bytes, MADV_DONTNEED) < 0)
            return fail_errno("cannot give pages back");
    }
    return (int64_t)count;
}

static void page_faults_close(void *state)
{
    struct pages *self = state;
    if (self->start)
        munmap(self->start, PAGES * self->page_bytes);
}

const struct prony_trigger page_faults_trigger = {
    .size = sizeof(struct prony_trigger),
    .name = "page-faults",
    .summary = "minor faults on fresh pages",
    .state_size = sizeof(struct pages),
    .open = page_faults_open,
    .fire = page_faults_fire,
    .close = page_faults_close,
};
