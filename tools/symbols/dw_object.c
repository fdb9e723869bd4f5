#include "symbols/dw_object.h"

#include "base/array.h"
#include "base/file.h"
#include "base/shared_library.h"
#include "base/text.h"
#include "symbols/demangle.h"
#include "symbols/dw_debug_file.h"
#include "symbols/dw_debug_info.h"
#include "symbols/regular_file.h"
#include "util/alloc.h"

#include <fcntl.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

struct elf_object {
    char *path;
    uint64_t inode;
    bool opened;
    int fd; /* the module's */
    struct stat as_opened;
    Dwfl *session;
    Dwfl_Module *module;            /* NULL if it cannot be read */
    struct address_ranges segments; /* from offsets in the file to addresses */
    struct address_ranges symbols;
    struct debug_info debug;
};

#define SYMBOL(name) {#name, &dw.name},

struct libdw dw;

int object_cache_load_library(void)
{
    static const struct library_symbol symbols[] = {LIBDW_FUNCTIONS(SYMBOL)};
    return shared_library_load("libdw.so.1", "libdw1", symbols, LENGTH(symbols));
}

/* How a file has changed since it was opened; cp, for example, overwrites the same inode. */
enum file_change { UNCHANGED, TOUCHED, RESIZED };

static enum file_change change_of(const struct elf_object *object)
{
    struct stat now;
    const struct stat *then = &object->as_opened;
    if (!object->module || fstat(object->fd, &now) < 0)
        return UNCHANGED;
    if (now.st_size != then->st_size)
        return RESIZED;
    bool is_as_old =
        now.st_mtim.tv_sec == then->st_mtim.tv_sec && now.st_mtim.tv_nsec == then->st_mtim.tv_nsec;
    return is_as_old ? UNCHANGED : TOUCHED;
}

uint32_t object_cache_add(struct object_cache *objects, const char *path, uint64_t inode,
                          uint64_t generation)
{
    uint32_t *number = hash_index_at(&objects->by_file, hash_text(generation, path), inode);
    if (*number == NONE || change_of(&objects->all[*number]) != UNCHANGED) {
        *number = (uint32_t)objects->count;
        struct elf_object *object = PUSH(objects->all, objects->count);
        *object = (struct elf_object){.path = must(strdup(path)), .inode = inode};
        if (ends_with(path, " (deleted)"))
            *strrchr(object->path, ' ') = '\0';
    }
    /* The file may have been out of reach only because its last process had exited. */
    objects->all[*number].opened &= objects->all[*number].session != NULL;
    return *number;
}

const char *object_cache_path(const struct object_cache *objects, uint32_t number)
{
    return objects->all[number].path;
}

bool object_cache_is_opened(const struct object_cache *objects, uint32_t number)
{
    return objects->all[number].opened;
}

size_t object_cache_read(const struct object_cache *objects, uint32_t number, uint64_t offset,
                         void *code, size_t size)
{
    const struct elf_object *object = &objects->all[number];
    ssize_t length = object->module ? pread(object->fd, code, size, (off_t)offset) : 0;
    return length > 0 ? (size_t)length : 0;
}

/* Every process of the same architecture has the same vDSO, so ours is copied. */
static int open_vdso(void)
{
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR); /* NOLINT(perf*) */
    int fd = header ? memfd_create("vdso", MFD_CLOEXEC) : -1;
    if (fd >= 0)
        file_write_all(fd, header, header->e_shoff + header->e_shnum * header->e_shentsize);
    return fd;
}

/* Checks the inode, since a replaced file would give wrong names. Only the lower 32 bits are
 * compared, because overlayfs changes the upper ones. */
static int open_if_same(const char *path, uint64_t inode)
{
    struct stat status;
    int fd = regular_file_open(path, &status);
    if (fd >= 0 && (uint32_t)status.st_ino != (uint32_t)inode)
        file_close(&fd);
    return fd;
}

/* The process's root directory as a prefix for paths, which is empty if the root is ours. */
static char *root_of(pid_t pid)
{
    struct statx theirs, ours;
    char *root = text_new("/proc/%d/root", pid);
    if (statx(AT_FDCWD, root, 0, STATX_INO | STATX_MNT_ID, &theirs) < 0 ||
        statx(AT_FDCWD, "/", 0, STATX_INO | STATX_MNT_ID, &ours) < 0 ||
        (theirs.stx_mask & STATX_MNT_ID && theirs.stx_mnt_id == ours.stx_mnt_id &&
         theirs.stx_ino == ours.stx_ino))
        *root = '\0';
    return root;
}

/* Sets *path to where we see the file, beside which its debug file may be. */
static int open_file(const struct elf_object *object, pid_t pid, const char *root, char **path)
{
    *path = text_new("%s%s", root, object->path);
    if (strcmp(object->path, "[vdso]") == 0)
        return open_vdso();
    int fd = open_if_same(*path, object->inode);
    if (fd < 0 && (fd = open_if_same(object->path, object->inode)) >= 0)
        memcpy(*path, object->path, strlen(object->path) + 1);
    if (fd < 0) { /* deleted or replaced */
        char executable[64];
        text_format(executable, sizeof executable, "/proc/%d/exe", pid);
        fd = open_if_same(executable, object->inode);
    }
    return fd;
}

static void read_segments(struct elf_object *object)
{
    GElf_Addr bias;
    GElf_Phdr header;
    Elf *elf = dw.dwfl_module_getelf(object->module, &bias);
    for (int i = 0; elf && dw.gelf_getphdr(elf, i, &header); i++)
        if (header.p_type == PT_LOAD)
            ranges_add(&object->segments,
                       (struct address_range){.start = header.p_offset,
                                              .end = header.p_offset + header.p_filesz,
                                              .value = header.p_vaddr + bias});
    ranges_sort(&object->segments);
}

static const char *symbol_name(const struct elf_object *object, uint64_t number)
{
    GElf_Sym symbol;
    GElf_Addr address;
    return dw.dwfl_module_getsym_info(object->module, (int)number, &symbol, &address, NULL, NULL,
                                      NULL);
}

/* Sorts the symbols, because libdw searches linearly for each address. Among aliases, prefers the
 * exported name with the fewest leading underscores. */
static void read_symbols(struct elf_object *object)
{
    for (int i = 1, count = dw.dwfl_module_getsymtab(object->module); i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *name =
            dw.dwfl_module_getsym_info(object->module, i, &symbol, &address, NULL, NULL, NULL);
        if (!name || !*name || GELF_ST_TYPE(symbol.st_info) != STT_FUNC)
            continue;
        int binding = GELF_ST_BIND(symbol.st_info);
        int priority =
            (binding == STB_GLOBAL) + (binding != STB_LOCAL) - 3 * (int)strspn(name, "_");
        ranges_add(&object->symbols, (struct address_range){address, address + symbol.st_size,
                                                            (uint64_t)i, priority});
    }
    ranges_sort(&object->symbols);
}

static void open_object(struct elf_object *object, pid_t pid, bool symbols_only)
{
    static const Dwfl_Callbacks callbacks = {.find_debuginfo = debug_file_find};
    char *root = root_of(pid), *path;
    object->opened = true;
    object->fd = open_file(object, pid, root, &path);
    if (object->fd >= 0) {
        fstat(object->fd, &object->as_opened);
        object->session = must(dw.dwfl_begin(&callbacks));
        object->module = dw.dwfl_report_elf(object->session, root, path, object->fd, 0, true);
        dw.dwfl_report_end(object->session, NULL, NULL);
    }
    if (object->module) {
        read_segments(object);
        read_symbols(object);
        if (!symbols_only)
            debug_info_open(&object->debug, object->module);
    } else {
        file_close(&object->fd);
    }
    free(root);
    free(path);
}

/* For .debug_frame, libdw decompresses all the DWARF, which a gap in .eh_frame is not worth unless
 * that is read anyway. */
static Dwarf_Frame *frame_at(Dwfl_Module *module, uint64_t address, bool symbols_only)
{
    Dwarf_Addr bias;
    Dwarf_Frame *frame;
    Dwarf_CFI *table = dw.dwfl_module_eh_cfi(module, &bias);
    if (table && dw.dwarf_cfi_addrframe(table, address - bias, &frame) == 0)
        return frame;
    table = table && symbols_only ? NULL : dw.dwfl_module_dwarf_cfi(module, &bias);
    return table && dw.dwarf_cfi_addrframe(table, address - bias, &frame) == 0 ? frame : NULL;
}

static struct instruction unknown_instruction(struct call_tree *calls,
                                              const struct elf_object *object)
{
    char *name = unknown_symbol_name(object->path);
    uint32_t function = call_tree_function(calls, name, object->path, NULL);
    free(name);
    return (struct instruction){.location = call_tree_location(calls, function, 0, NONE)};
}

static struct instruction look_up(const struct object_cache *objects, struct elf_object *object,
                                  uint64_t offset)
{
    struct call_tree *calls = objects->calls;

    /* Reading past the end of a truncated file would raise SIGBUS. */
    const struct address_range *segment = ranges_find(&object->segments, offset);
    if (!segment || change_of(object) == RESIZED)
        return unknown_instruction(calls, object);

    uint64_t address = offset - segment->start + segment->value;
    const struct address_range *symbol = ranges_find(&object->symbols, address);
    char *name = symbol ? demangle_symbol(symbol_name(object, symbol->value))
                        : unknown_symbol_name(object->path);

    struct instruction instruction = {
        .location = debug_info_location(&object->debug, calls, address, name, object->path),
        .frame = frame_at(object->module, address, objects->symbols_only),
    };
    free(name);
    return instruction;
}

struct instruction object_cache_instruction(struct object_cache *objects, uint32_t number,
                                            uint64_t offset, pid_t pid)
{
    struct elf_object *object = &objects->all[number];
    if (!object->opened)
        open_object(object, pid, objects->symbols_only);

    uint32_t *instruction = hash_index_at(&objects->by_offset, number, object->module ? offset : 0);
    if (*instruction == NONE) {
        *instruction = (uint32_t)objects->instruction_count;
        *PUSH(objects->instructions, objects->instruction_count) = look_up(objects, object, offset);
    }
    return objects->instructions[*instruction];
}

void object_cache_free(struct object_cache *objects)
{
    for (size_t i = 0; i < objects->instruction_count; i++)
        free(objects->instructions[i].frame);
    for (size_t i = 0; i < objects->count; i++) {
        struct elf_object *object = &objects->all[i];
        debug_info_close(&object->debug);
        if (object->session)
            dw.dwfl_end(object->session);
        free(object->segments.items);
        free(object->symbols.items);
        free(object->path);
    }
    free(objects->all);
    free(objects->instructions);
    hash_index_free(&objects->by_file);
    hash_index_free(&objects->by_offset);
}
