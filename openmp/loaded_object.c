#include "loaded_object.h"

#include <link.h>

struct object_search {
    uintptr_t address;
    size_t load_index, passed;
    struct loaded_object found;
};

static int visit(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    struct object_search *search = context;
    struct loaded_object object = {info->dlpi_name, info->dlpi_addr, search->passed++};
    bool matches = object.load_index == search->load_index;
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

struct loaded_object object_at(const void *address)
{
    struct object_search search = {.address = (uintptr_t)address, .load_index = SIZE_MAX};
    dl_iterate_phdr(visit, &search);
    return search.found;
}

struct loaded_object object_by_load_index(size_t load_index)
{
    struct object_search search = {.address = UINTPTR_MAX, .load_index = load_index};
    dl_iterate_phdr(visit, &search);
    return search.found;
}
