#include "symbols/dw_object.h"

#include "base/file.h"
#include "base/text.h"
#include "symbols/demangle.h"
#include "symbols/dw_source.h"
#include "util/alloc.h"

#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct object {
    char *path;
    uint64_t inode;
    bool opened;
    struct stat as_opened;
    Dwfl *session;
    Dwfl_Module *module;    /* NULL if it cannot be read */
    struct ranges segments; /* from offsets in the file to addresses */
    struct ranges symbols;
    struct debug_info debug;
};

/* What became of a file since we mapped it: cp writes over the same inode. */
enum change { UNCHANGED, TOUCHED, RESIZED };

static enum change change_of(const struct object *object)
{
    struct stat now;
    const struct stat *then = &object->as_opened;
    if (!object->module || stat(object->path, &now) < 0 || now.st_dev != then->st_dev ||
        now.st_ino != then->st_ino)
        return UNCHANGED;
    if (now.st_size != then->st_size)
        return RESIZED;
    bool is_as_old =
        now.st_mtim.tv_sec == then->st_mtim.tv_sec && now.st_mtim.tv_nsec == then->st_mtim.tv_nsec;
    return is_as_old ? UNCHANGED : TOUCHED;
}

uint32_t objects_add(struct objects *objects, const char *path, uint64_t inode, uint64_t generation)
{
    uint32_t *number = hash_index_at(&objects->by_file, hash_text(generation, path), inode);
    if (*number == NONE || change_of(objects->all[*number]) != UNCHANGED) {
        struct object *object = must(calloc(1, sizeof *object));
        *object = (struct object){.path = must(strdup(path)), .inode = inode};
        if (ends_with(path, " (deleted)"))
            *strrchr(object->path, ' ') = '\0';
        *number = (uint32_t)objects->count;
        *PUSH(objects->all, objects->count) = object;
    }
    return *number;
}

/* The kernel gives every process of our kind the same one. */
static int open_vdso(void)
{
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR); /* NOLINT(perf*) */
    int fd = header ? memfd_create("vdso", MFD_CLOEXEC) : -1;
    if (fd >= 0)
        file_write_all(fd, header, header->e_shoff + header->e_shnum * header->e_shentsize);
    return fd;
}

/* Takes over the path. Another file may have come in its place, and would give wrong names. An
 * overlay file system changes the upper half of an inode's number. */
static int open_if_same(char *path, uint64_t inode)
{
    struct stat status;
    bool is_same = stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
                   (uint32_t)status.st_ino == (uint32_t)inode;
    int fd = is_same ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    free(path);
    return fd;
}

static int open_file(const struct object *object, pid_t pid)
{
    if (strcmp(object->path, "[vdso]") == 0)
        return open_vdso();
    int fd = open_if_same(must(strdup(object->path)), object->inode);
    if (fd < 0) /* in a container */
        fd = open_if_same(text_new("/proc/%d/root%s", pid, object->path), object->inode);
    if (fd < 0) /* deleted or replaced */
        fd = open_if_same(text_new("/proc/%d/exe", pid), object->inode);
    return fd;
}

static void read_segments(struct object *object)
{
    GElf_Addr bias;
    GElf_Phdr header;
    Elf *elf = dw.dwfl_module_getelf(object->module, &bias);
    for (int i = 0; elf && dw.gelf_getphdr(elf, i, &header); i++)
        if (header.p_type == PT_LOAD)
            ranges_add(&object->segments, (struct range){.start = header.p_offset,
                                                         .end = header.p_offset + header.p_filesz,
                                                         .value = header.p_vaddr + bias});
    ranges_sort(&object->segments);
}

static const char *symbol_name(const struct object *object, uint64_t number)
{
    GElf_Sym symbol;
    GElf_Addr address;
    return dw.dwfl_module_getsym_info(object->module, (int)number, &symbol, &address, NULL, NULL,
                                      NULL);
}

/* libdw would search them one by one for each address. Of a function's several names, the one
 * that programmers know is exported and has the fewest underscores in front. */
static void read_symbols(struct object *object)
{
    for (int i = 1, count = dw.dwfl_module_getsymtab(object->module); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *name =
            dw.dwfl_module_getsym_info(object->module, i, &symbol, &address, NULL, NULL, NULL);
        if (!name || !*name || GELF_ST_TYPE(symbol.st_info) != STT_FUNC)
            continue;
        int binding = GELF_ST_BIND(symbol.st_info);
        int rank = (binding == STB_GLOBAL) + (binding != STB_LOCAL) - 3 * (int)strspn(name, "_");
        ranges_add(&object->symbols,
                   (struct range){address, address + symbol.st_size, (uint64_t)i, rank});
    }
    ranges_sort(&object->symbols);
}

static void open_object(struct object *object, pid_t pid)
{
    static Dwfl_Callbacks callbacks;
    callbacks.find_debuginfo = dw.dwfl_standard_find_debuginfo;

    object->opened = true;
    int fd = open_file(object, pid);
    if (fd < 0)
        return;
    fstat(fd, &object->as_opened);
    object->session = must(dw.dwfl_begin(&callbacks));
    object->module = dw.dwfl_report_elf(object->session, object->path, object->path, fd, 0, true);
    dw.dwfl_report_end(object->session, NULL, NULL);
    if (!object->module) {
        close(fd);
        return;
    }
    read_segments(object);
    read_symbols(object);
    debug_info_open(&object->debug, object->module);
}

static Dwarf_Frame *frame_at(Dwfl_Module *module, uint64_t address)
{
    Dwarf_Addr bias;
    Dwarf_Frame *frame;
    Dwarf_CFI *table = dw.dwfl_module_eh_cfi(module, &bias);
    if (table && dw.dwarf_cfi_addrframe(table, address - bias, &frame) == 0)
        return frame;
    table = dw.dwfl_module_dwarf_cfi(module, &bias);
    return table && dw.dwarf_cfi_addrframe(table, address - bias, &frame) == 0 ? frame : NULL;
}

static struct instruction nameless_site(struct call_tree *calls, const struct object *object)
{
    char *name = nameless_name(object->path);
    uint32_t function = calls_function(calls, name, object->path, NULL);
    free(name);
    return (struct instruction){.place = calls_place(calls, function, 0, NONE)};
}

static struct instruction look_up(struct call_tree *calls, struct object *object, uint64_t offset)
{
    /* To read beyond the end of a file that has shrunk would be a bus error. */
    const struct range *segment = ranges_find(&object->segments, offset);
    if (!segment || change_of(object) == RESIZED)
        return nameless_site(calls, object);

    uint64_t address = offset - segment->start + segment->value;
    const struct range *symbol = ranges_find(&object->symbols, address);
    char *name =
        symbol ? demangle_symbol(symbol_name(object, symbol->value)) : nameless_name(object->path);

    struct instruction site = {
        .place = debug_info_place(&object->debug, calls, address, name, object->path),
        .frame = frame_at(object->module, address),
    };
    free(name);
    return site;
}

struct instruction objects_instruction(struct objects *objects, uint32_t number, uint64_t offset,
                                       pid_t pid)
{
    struct object *object = objects->all[number];
    if (!object->opened)
        open_object(object, pid);

    uint32_t *site = hash_index_at(&objects->by_offset, number, object->module ? offset : 0);
    if (*site == NONE) {
        *site = (uint32_t)objects->site_count;
        *PUSH(objects->sites, objects->site_count) = look_up(objects->calls, object, offset);
    }
    return objects->sites[*site];
}

void objects_free(struct objects *objects)
{
    for (size_t i = 0; i < objects->site_count; i++)
        free(objects->sites[i].frame);
    for (size_t i = 0; i < objects->count; i++) {
        struct object *object = objects->all[i];
        debug_info_close(&object->debug);
        if (object->session)
            dw.dwfl_end(object->session);
        free(object->segments.items);
        free(object->symbols.items);
        free(object->path);
        free(object);
    }
    free(objects->all);
    free(objects->sites);
    hash_index_free(&objects->by_file);
    hash_index_free(&objects->by_offset);
}
