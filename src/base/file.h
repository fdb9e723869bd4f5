/* Ordinary files, whatever the sysroot is. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

/* Reads from the start of `fd` and terminates the text. Gives its length or a negative errno. */
ssize_t file_read_text(int fd, char *text, size_t size);
ssize_t path_read_text(const char *path, char *text, size_t size);

/* Writes everything, or gives a negative errno. */
int file_write_all(int fd, const void *data, size_t size);

/* Closes *fd if it is open, and marks it closed. */
void file_close(int *fd);

/* The user's private directory in memory. Fails where it is missing and not to be created, or
 * where someone else has taken its name. */
int user_directory(char *path, size_t size, bool create);

/* The path of a file in that directory. */
bool user_file(char *path, size_t size, const char *name, bool create_directory);
