/* libarchive, loaded on demand. */
#pragma once

#include "base/shared_library.h"

#include <archive.h>
#include <archive_entry.h>

/* clang-format off */
#define LIBARCHIVE_FUNCTIONS(X)                                                                    \
    X(archive_free) X(archive_error_string) X(archive_read_new)                                    \
    X(archive_read_support_filter_gzip) X(archive_read_support_filter_xz)                          \
    X(archive_read_support_filter_bzip2) X(archive_read_support_format_raw)                        \
    X(archive_read_support_format_empty) X(archive_read_open) X(archive_read_next_header)          \
    X(archive_read_data) X(archive_write_new) X(archive_write_add_filter_gzip)                     \
    X(archive_write_set_format) X(archive_write_set_bytes_in_last_block)                           \
    X(archive_write_open_FILE) X(archive_write_header) X(archive_write_data) X(archive_entry_new)  \
    X(archive_entry_free) X(archive_entry_set_pathname) X(archive_entry_set_symlink)               \
    X(archive_entry_set_mode) X(archive_entry_set_size) X(archive_entry_set_mtime)
/* clang-format on */

extern struct libarchive {
    LIBARCHIVE_FUNCTIONS(LIBRARY_POINTER)
} la;

int libarchive_load(void);

/* Writes `format` through gzip, until archive_free(). A failed write shows in `stream`. */
struct archive *libarchive_write_gzip(FILE *stream, int format);
