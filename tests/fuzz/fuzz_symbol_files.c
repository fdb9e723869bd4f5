/* A perf map that grows in two steps, the same text as /proc/kallsyms, and the names in it. */
#include "fuzz.h"

#include "base/file.h"
#include "symbols/demangle.h"
#include "symbols/kernel_symbols.h"
#include "symbols/perf_map.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static void check_name(const char *symbol)
{
    enum { ROOM = 24 };
    char *whole = demangle_symbol(symbol), *brief = short_name(whole);
    char *elided = elide_name(brief, ROOM);
    struct name_part own = own_name(brief);
    insist(own.start <= own.end && own.end <= strlen(brief) && strlen(elided) <= ROOM);
    free(whole);
    free(brief);
    free(elided);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct perf_map grown = {0}, whole = {0};
    int fd = memfd_create("map", 0);
    file_write_all(fd, data, size / 2);
    perf_map_read(&grown, fd, false);
    file_write_all(fd, data + size / 2, size - size / 2);
    perf_map_read(&grown, fd, true);
    perf_map_read(&whole, fd, true);
    insist(grown.memory == whole.memory);

    struct kernel_symbols kernel = {0};
    FILE *listing = fdopen(fd, "r");
    rewind(listing);
    kernel_symbols_read(&kernel, listing);
    fclose(listing);

    char *text = text_of(data, size), *rest = text;
    for (char *line; (line = strsep(&rest, "\n"));) {
        uint64_t address = strtoull(line, NULL, 16);
        const char *name = perf_map_find(&whole, address), *same = perf_map_find(&grown, address);
        insist(name ? same && strcmp(name, same) == 0 : !same);
        if (name) {
            insist(*name && strlen(name) <= MAX_PERF_MAP_NAME);
            check_name(name);
        }
        insist(*kernel_symbols_find(&kernel, address).object == '[');
    }
    free(text);
    kernel_symbols_free(&kernel);
    perf_map_free(&grown);
    perf_map_free(&whole);
    return 0;
}
