#include "loaded_object.h"

#include <link.h>

struct object_search {
    uintptr_t address;
    size_t load_index, passed;
    struct loaded_object found;
};

static int match_object(struct dl_phdr_info *info, size_t size, void *context)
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
    dl_iterate_phdr(match_object, &search);
    return search.found;
}

struct loaded_object object_by_load_index(size_t load_index)
{
    struct object_search search = {.address = UINTPTR_MAX, .load_index = load_index};
    dl_iterate_phdr(match_object, &search);
    return search.found;
}

static int read_load_count(struct dl_phdr_info *info, size_t size, void *count)
{
    (void)size;
    *(uint64_t *)count = info->dlpi_adds;
    return 1;
}

uint64_t objects_ever_loaded(void)
{
    uint64_t count = 0;
    dl_iterate_phdr(read_load_count, &count);
    return count;
}

/* The loader has already added the base to these addresses, unless the section is read-only. */
static const void *dynamic_table(const struct dl_phdr_info *info, ElfW(Sxword) tag)
{
    /* NOLINTBEGIN(performance-no-int-to-ptr): ELF gives addresses as integers. */
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        if (info->dlpi_phdr[i].p_type != PT_DYNAMIC)
            continue;
        const ElfW(Dyn) *entry = (const void *)(info->dlpi_addr + info->dlpi_phdr[i].p_vaddr);
        for (; entry->d_tag != DT_NULL; entry++) {
            uintptr_t address = entry->d_un.d_ptr;
            if (entry->d_tag == tag)
                return (const void *)(address < info->dlpi_addr ? info->dlpi_addr + address
                                                                : address);
        }
    }
    /* NOLINTEND(performance-no-int-to-ptr) */
    return NULL;
}

struct import_visitor {
    void (*visit)(const char *name, void *context);
    void *context;
};

/* A hash table's second word is the number of symbols or, in GNU's, of those that are not hashed,
 * which are the undefined ones. */
static int visit_imports(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    const struct import_visitor *visitor = context;
    const ElfW(Sym) *symbols = dynamic_table(info, DT_SYMTAB);
    const char *names = dynamic_table(info, DT_STRTAB);
    const uint32_t *hash = dynamic_table(info, DT_GNU_HASH);
    hash = hash ? hash : dynamic_table(info, DT_HASH);
    for (size_t i = 1; symbols && names && hash && i < hash[1]; i++)
        if (symbols[i].st_shndx == SHN_UNDEF)
            visitor->visit(names + symbols[i].st_name, visitor->context);
    return 0;
}

void for_each_import(void (*visit)(const char *name, void *context), void *context)
{
    dl_iterate_phdr(visit_imports, &(struct import_visitor){visit, context});
}
