/* An empty file beside the one that it will replace, with that one's mode. A symbolic link to the
 * file stays a link. */
#pragma once

struct atomic_file {
    char *path, *target;
    int fd;
};

/* Close it even after a failure. */
int atomic_file_open(struct atomic_file *draft, const char *path);

/* Puts it in the file's place. Gives zero or a negative errno, and leaves no message. */
int atomic_file_commit(struct atomic_file *draft);

/* Removes it, unless it was committed. */
void atomic_file_close(struct atomic_file *draft);

/* Whether a draft could be made, to find out before the work. */
int atomic_file_check(const char *path);
