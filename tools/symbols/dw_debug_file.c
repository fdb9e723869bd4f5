#include "symbols/dw_debug_file.h"

#include "base/file.h"
#include "base/text.h"
#include "symbols/regular_file.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEBUG_ROOT "/usr/lib/debug"

enum { MAX_BUILD_ID_SIZE = 64 };

struct debug_search {
    const void *build_id;
    ssize_t build_id_size; /* not positive if there is none */
    GElf_Word checksum;    /* decides if there is no build ID */
    int fd;
    char *path;
};

static bool has_build_id(int fd, const struct debug_search *search)
{
    const void *id;
    Elf *elf = dw.elf_begin(fd, ELF_C_READ_MMAP, NULL);
    bool matches = elf && dw.dwelf_elf_gnu_build_id(elf, &id) == search->build_id_size &&
                   memcmp(id, search->build_id, (size_t)search->build_id_size) == 0;
    dw.elf_end(elf);
    return matches;
}

static GElf_Word checksum_of(int fd)
{
    unsigned char block[16 << 10];
    uLong sum = 0;
    for (ssize_t size; (size = read(fd, block, sizeof block)) > 0;)
        sum = dw.crc32(sum, block, (uInt)size);
    return (GElf_Word)sum;
}

static bool is_match(int fd, const struct debug_search *search)
{
    return search->build_id_size > 0 ? has_build_id(fd, search)
                                     : checksum_of(fd) == search->checksum;
}

/* Takes ownership of the path. The first match is kept. */
static void try_path(struct debug_search *search, char *path)
{
    struct stat status;
    int fd = search->path ? -1 : regular_file_open(path, &status);
    if (fd >= 0 && is_match(fd, search)) {
        search->fd = fd;
        search->path = path;
    } else {
        file_close(&fd);
        free(path);
    }
}

/* Under the process's root, and then under ours. Takes ownership of the path. */
static void try_both_roots(struct debug_search *search, const char *root, char *path)
{
    if (*root)
        try_path(search, text_new("%s%s", root, path));
    try_path(search, path);
}

static void try_build_id(struct debug_search *search, const char *root)
{
    const unsigned char *id = search->build_id;
    char hex[2 * MAX_BUILD_ID_SIZE + 1];
    if (search->build_id_size < 2 || search->build_id_size > MAX_BUILD_ID_SIZE)
        return;
    for (size_t i = 0; i < (size_t)search->build_id_size; i++)
        text_format(hex + 2 * i, sizeof hex - 2 * i, "%02x", id[i]);
    try_both_roots(search, root, text_new(DEBUG_ROOT "/.build-id/%.2s/%s.debug", hex, hex + 2));
}

static void try_link(struct debug_search *search, const char *root, const char *path,
                     const char *link)
{
    if (*link == '/') {
        try_both_roots(search, root, text_new("%s", link));
        return;
    }
    char *directory = text_new("%.*s", (int)(basename(path) - path), path);
    const char *within_root = directory + (starts_with(directory, root) ? strlen(root) : 0);
    if (strcmp(link, basename(path)) != 0) /* or the object would match itself */
        try_path(search, text_new("%s%s", directory, link));
    try_path(search, text_new("%s.debug/%s", directory, link));
    try_both_roots(search, root, text_new(DEBUG_ROOT "%s%s", within_root, link));
    free(directory);
}

/* A link that is not the object's own leads to the file of DWARF that dwz has made objects share.
 */
static ssize_t wanted_build_id(Dwfl_Module *module, const char *link, const void **id)
{
    GElf_Addr unused;
    GElf_Word checksum;
    Elf *elf = dw.dwfl_module_getelf(module, &unused);
    if (!link || link == dw.dwelf_elf_gnu_debuglink(elf, &checksum))
        return dw.dwelf_elf_gnu_build_id(elf, id);
    Dwarf *dwarf = dw.dwfl_module_getdwarf(module, &unused);
    return dw.dwelf_dwarf_gnu_debugaltlink(dwarf, &link, id);
}

int debug_file_find(Dwfl_Module *module, void **context, const char *root, Dwarf_Addr base,
                    const char *path, const char *link, GElf_Word checksum, char **found)
{
    (void)context, (void)base;
    struct debug_search search = {.checksum = checksum, .fd = -1};
    search.build_id_size = wanted_build_id(module, link, &search.build_id);
    try_build_id(&search, root);

    if (path && (link || search.build_id_size > 0)) {
        char *name = link ? text_new("%s", link) : text_new("%s.debug", basename(path));
        try_link(&search, root, path, name);
        free(name);
    }
    *found = search.path;
    return search.fd;
}
