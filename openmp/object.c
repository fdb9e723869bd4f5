#include "object.h"

#include <link.h>

struct search {
    uintptr_t address;
    size_t rank, passed;
    struct object found;
};

static int visit(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct search *search = context;
    struct object object = {info->dlpi_name, info->dlpi_addr, search->passed++};
    bool matches = object.rank == search->rank;
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        uintptr_t within = search->address - object.base - segment->p_vaddr;
        if (segment->p_type == PT_LOAD && within < segment->p_memsz) {
            object.offset = segment->p_offset + within;
            matches = true;
        }
        object.has_thread_locals |= segment->p_type == PT_TLS;
    }
    if (matches)
        search->found = object;
    return matches;
}

struct object object_at(const void *address)
{
    struct search search = {.address = (uintptr_t)address, .rank = SIZE_MAX};
    dl_iterate_phdr(visit, &search);
    return search.found;
}

struct object object_of_rank(size_t rank)
{
    struct search search = {.address = UINTPTR_MAX, .rank = rank};
    dl_iterate_phdr(visit, &search);
    return search.found;
}
