#include "machine/perf_page.h"

#include "arch/user_counter.h"

#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

void perf_page_request(struct perf_event_attr *attributes)
{
    if (attributes->type == PERF_TYPE_HARDWARE || attributes->type == PERF_TYPE_HW_CACHE ||
        attributes->type == PERF_TYPE_RAW)
        attributes->config1 |= arch_user_counter_request();
}

struct perf_event_mmap_page *perf_page_map(int fd)
{
    struct perf_event_mmap_page *page =
        mmap(NULL, (size_t)getpagesize(), PROT_READ, MAP_SHARED, fd, 0);
    if (page == MAP_FAILED)
        return NULL;
    if (page->cap_user_rdpmc)
        return page;
    perf_page_unmap(page);
    return NULL;
}

void perf_page_unmap(struct perf_event_mmap_page *page)
{
    if (page)
        munmap(page, (size_t)getpagesize());
}

bool perf_page_read(const struct perf_event_mmap_page *shared, uint64_t *count)
{
    const volatile struct perf_event_mmap_page *page = shared;
    uint32_t generation;
    do {
        /* A seqlock. The kernel rewrites the page only on this CPU, so a compiler barrier is enough
         * to keep the reads between the two loads of the sequence count. */
        generation = page->lock;
        atomic_signal_fence(memory_order_seq_cst);
        uint64_t raw;
        uint32_t index = page->index;
        unsigned unused_bits = (64U - page->pmc_width) % 64;
        if (!page->cap_user_rdpmc || index == 0 || page->time_enabled != page->time_running ||
            !arch_read_user_counter(index - 1, &raw))
            return false;
        *count = (uint64_t)page->offset + (uint64_t)((int64_t)(raw << unused_bits) >> unused_bits);
        atomic_signal_fence(memory_order_seq_cst);
    } while (page->lock != generation);
    return true;
}
