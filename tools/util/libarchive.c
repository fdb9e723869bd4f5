#include "util/libarchive.h"

#include "util/alloc.h"

#define SYMBOL(name) {#name, &la.name},

struct libarchive la;

int libarchive_load(void)
{
    static const struct library_symbol symbols[] = {LIBARCHIVE_FUNCTIONS(SYMBOL)};
    return shared_library_load("libarchive.so.13", "libarchive13", symbols, LENGTH(symbols));
}

struct archive *libarchive_write_gzip(FILE *stream, int format)
{
    struct archive *archive = must(la.archive_write_new());
    la.archive_write_set_format(archive, format);
    la.archive_write_add_filter_gzip(archive);
    la.archive_write_set_bytes_in_last_block(archive, 1); /* no padding after the gzip trailer */
    la.archive_write_open_FILE(archive, stream);
    return archive;
}
