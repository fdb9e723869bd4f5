/* The kernel's files, of this machine or of one copied under a directory. Paths are written as
 * that machine sees them: /proc/stat. A failure leaves an error that names the path. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

enum { PATH_SIZE = 512 };

/* Chooses the sysroot for the process, before any sampling. NULL takes PRONY_SYSROOT, if set. */
int sysroot_choose(const char *directory);

/* For the library's callers, who choose none: takes PRONY_SYSROOT, the first time. */
int sysroot_from_environment(void);

/* The chosen directory; empty for the machine that we run on. */
const char *sysroot_directory(void);
bool sysroot_is_live(void);

/* Opens for reading. Gives the descriptor or a negative errno. */
int sysroot_open(const char *path);

bool sysroot_exists(const char *format, ...) PRINTF_LIKE(1, 2);

/* Reads a whole file, without the white space at its end. */
int sysroot_text(char *text, size_t size, const char *format, ...) PRINTF_LIKE(3, 4);
int sysroot_number(int64_t *value, const char *format, ...) PRINTF_LIKE(2, 3);

struct path_list {
    char **paths;
    size_t count;
};

/* The paths that match a glob, in natural order (cpu2 before cpu10), dangling links included. */
struct path_list sysroot_glob(const char *format, ...) PRINTF_LIKE(1, 2);
void path_list_free(struct path_list *list);

/* A file that is read at every sample. It stays open, and is reopened after it has gone away.
 * A zeroed one may be read (which fails) and closed. */
struct kernel_file {
    char *path;
    int fd;
};

/* Succeeds if the file opens. Even if not, later reads keep trying until it is closed. */
int kernel_file_open(struct kernel_file *file, const char *format, ...) PRINTF_LIKE(2, 3);
void kernel_file_close(struct kernel_file *file);

/* Only under a sysroot: the kernel itself fails reads of a file that it has removed. */
bool kernel_file_was_replaced(const struct kernel_file *file);

/* These give zero or a negative errno, and leave no message: a sample cannot report an error. */
int kernel_file_text(struct kernel_file *file, char *text, size_t size);
int kernel_file_number(struct kernel_file *file, int64_t *value);
