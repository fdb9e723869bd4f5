/* A perf map: the text file in which a JIT compiler names the code that it generates. Each line is
 * "START SIZE NAME", with the numbers in hexadecimal. A later line replaces those that it overlaps,
 * since the compiler reuses the memory of code that it has discarded. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum {
    MAX_PERF_MAP_FILE_SIZE = 256 << 20,
    MAX_PERF_MAP_MEMORY = 64 << 20,
    MAX_PERF_MAP_NAME = 1024, /* a longer one is truncated */
};

/* A zeroed map is empty. */
struct perf_map {
    void *by_address; /* a tsearch() tree */
    size_t memory;
    bool is_too_large; /* it reached a limit, and the rest of the file was not read */

    off_t offset;       /* of the first line that has not been read */
    uint64_t last_hash; /* of the bytes before that, to notice a file that was rewritten */
};

/* Reads the lines that are new since the last call, up to the file's present size. A last line with
 * no line feed may still be being written, so it is read only if `is_final`. Lines that are not in
 * the format are skipped. Returns whether there were new ones. */
bool perf_map_read(struct perf_map *map, int fd, bool is_final);

/* Returns NULL if no code has the address. The name lasts until the next read. */
const char *perf_map_find(const struct perf_map *map, uint64_t address);

/* Leaves the map empty. */
void perf_map_free(struct perf_map *map);
