#include "symbols/perf_map.h"

#include "base/text.h"
#include "util/alloc.h"
#include "util/hash_index.h"

#include <ctype.h>
#include <errno.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum { BLOCK_SIZE = 64 << 10, HASHED_SIZE = 256, ENTRY_OVERHEAD = 64 };

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct jit_symbol {
    uint64_t start, end;
    char name[];
};

/* The tree's ranges are disjoint, so a search with this order finds one that overlaps the key. */
static int by_range(const void *left, const void *right)
{
    const struct jit_symbol *a = left, *b = right;
    return a->start >= b->end ? 1 : a->end <= b->start ? -1 : 0;
}

static void add_symbol(struct perf_map *map, uint64_t start, uint64_t size, const char *name)
{
    size_t length = strnlen(name, MAX_PERF_MAP_NAME);
    struct jit_symbol *added = must(malloc(sizeof *added + length + 1));
    *added = (struct jit_symbol){start, start + size};
    *(char *)mempcpy(added->name, name, length) = '\0';

    for (struct jit_symbol *found;
         (found = *(void **)must(tsearch(added, &map->by_address, by_range))) != added;) {
        tdelete(found, &map->by_address, by_range);
        map->memory -= ENTRY_OVERHEAD + strlen(found->name);
        free(found);
    }
    map->memory += ENTRY_OVERHEAD + length;
    map->is_too_large = map->memory > MAX_PERF_MAP_MEMORY;
}

static bool scan_hex(char **text, uint64_t *value)
{
    *text += strspn(*text, " \t");
    if (!isxdigit((unsigned char)**text))
        return false;
    errno = 0;
    *value = strtoull(*text, text, 16);
    return errno == 0 && isblank((unsigned char)**text);
}

static void add_line(struct perf_map *map, char *line)
{
    uint64_t start, size;
    line += starts_with(line, BYTE_ORDER_MARK) ? strlen(BYTE_ORDER_MARK) : 0;
    if (scan_hex(&line, &start) && scan_hex(&line, &size) && start + size > start &&
        *(line = text_trim(line)))
        add_symbol(map, start, size, line);
}

/* Returns the bytes consumed. A line that fills the block is cut there. */
static size_t add_block(struct perf_map *map, char *block, size_t size, bool is_last)
{
    char *line = block, *end = block + size;
    while (line < end && !map->is_too_large) {
        char *feed = memchr(line, '\n', (size_t)(end - line));
        if (!feed && !is_last && end - line < BLOCK_SIZE)
            break;
        *(feed ? feed : end) = '\0';
        add_line(map, line);
        line = feed ? feed + 1 : end;
    }
    return (size_t)(line - block);
}

static uint64_t hash_before(int fd, off_t offset)
{
    char text[HASHED_SIZE + 1] = "";
    off_t size = MIN(offset, HASHED_SIZE);
    return pread(fd, text, (size_t)size, offset - size) == size ? hash_text(0, text) : 0;
}

bool perf_map_read(struct perf_map *map, int fd, bool is_final)
{
    struct stat file;
    if (fstat(fd, &file) < 0)
        return false;
    if (map->offset > 0 && hash_before(fd, map->offset) != map->last_hash)
        perf_map_free(map);

    off_t first = map->offset, end = MIN(file.st_size, MAX_PERF_MAP_FILE_SIZE);
    char *block = must(malloc(BLOCK_SIZE + 1));
    for (size_t used = 1; used > 0 && map->offset < end; map->offset += (off_t)used) {
        ssize_t size = pread(fd, block, (size_t)MIN(end - map->offset, BLOCK_SIZE), map->offset);
        bool is_last = is_final && map->offset + size == file.st_size;
        used = size > 0 ? add_block(map, block, (size_t)size, is_last) : 0;
    }
    free(block);
    map->is_too_large |= file.st_size > end;
    map->last_hash = hash_before(fd, map->offset);
    return map->offset > first;
}

const char *perf_map_find(const struct perf_map *map, uint64_t address)
{
    struct jit_symbol **found =
        tfind(&(struct jit_symbol){address, address + 1}, &map->by_address, by_range);
    return found ? (*found)->name : NULL;
}

void perf_map_free(struct perf_map *map)
{
    tdestroy(map->by_address, free);
    *map = (struct perf_map){0};
}
