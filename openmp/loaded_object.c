#include "loaded_object.h"

#include <link.h>
#include <string.h>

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

/* NOLINTBEGIN(performance-no-int-to-ptr): ELF gives addresses as integers. */
static const ElfW(Dyn) * dynamic_section(const struct dl_phdr_info *info)
{
    static const ElfW(Dyn) none = {DT_NULL};
    for (size_t i = 0; i < info->dlpi_phnum; i++)
        if (info->dlpi_phdr[i].p_type == PT_DYNAMIC)
            return (const void *)(info->dlpi_addr + info->dlpi_phdr[i].p_vaddr);
    return &none;
}

static uintptr_t dynamic_value(const struct dl_phdr_info *info, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = dynamic_section(info); entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The loader has already added the base to these addresses, unless the section is read-only. */
static const void *dynamic_table(const struct dl_phdr_info *info, ElfW(Sxword) tag)
{
    uintptr_t address = dynamic_value(info, tag);
    return (const void *)(address && address < info->dlpi_addr ? info->dlpi_addr + address
                                                               : address);
}
/* NOLINTEND(performance-no-int-to-ptr) */

struct dependency_search {
    uintptr_t base;
    const char *file;
};

static int match_dependency(struct dl_phdr_info *info, size_t size, void *context)
{
    (void)size;
    const struct dependency_search *search = context;
    const char *names = info->dlpi_addr == search->base ? dynamic_table(info, DT_STRTAB) : NULL;
    for (const ElfW(Dyn) *entry = dynamic_section(info); names && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED && strcmp(names + entry->d_un.d_val, search->file) == 0)
            return 1;
    return 0;
}

bool object_links(struct loaded_object object, struct loaded_object library)
{
    return object.name && library.name &&
           dl_iterate_phdr(match_dependency,
                           &(struct dependency_search){object.base, basename(library.name)});
}

struct import_visitor {
    import_callback *visit;
    void *context;
};

static void visit_relocations(const struct dl_phdr_info *info, ElfW(Sxword) table,
                              ElfW(Sxword) size, const struct import_visitor *visitor)
{
    const ElfW(Sym) *symbols = dynamic_table(info, DT_SYMTAB);
    const char *names = dynamic_table(info, DT_STRTAB);
    const ElfW(Rela) *entries = dynamic_table(info, table);
    size_t count = symbols && names && entries ? dynamic_value(info, size) / sizeof *entries : 0;
    for (size_t i = 0; i < count; i++) {
        const ElfW(Sym) *symbol = &symbols[ELF64_R_SYM((uint64_t)entries[i].r_info)];
        if (symbol->st_name && symbol->st_shndx == SHN_UNDEF)
            visitor->visit(info->dlpi_addr, names + symbol->st_name, visitor->context);
    }
}

/* Every import has a relocation, whereas GNU's hash table does not give the number of symbols. */
static int visit_imports(struct dl_phdr_info *info, size_t size, void *visitor)
{
    (void)size;
    if (sizeof(void *) == 8 && dynamic_value(info, DT_PLTREL) != DT_REL) {
        visit_relocations(info, DT_JMPREL, DT_PLTRELSZ, visitor);
        visit_relocations(info, DT_RELA, DT_RELASZ, visitor);
    }
    return 0;
}

void for_each_import(import_callback *visit, void *context)
{
    dl_iterate_phdr(visit_imports, &(struct import_visitor){visit, context});
}
