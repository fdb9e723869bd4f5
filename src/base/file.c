#include "base/file.h"

#include "base/text.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

ssize_t file_read_text(int fd, char *text, size_t size)
{
    /* The kernel returns at most about a page per read. A much shorter read means the end of the
     * file, which saves a second call for nearly every file. */
    enum { SHORT_READ = 1024 };
    size_t length = 0;
    ssize_t got;
    do {
        got = TEMP_FAILURE_RETRY(pread(fd, text + length, size - 1 - length, (off_t)length));
        length += got > 0 ? (size_t)got : 0;
    } while (got >= SHORT_READ && length < size - 1);

    text[length] = '\0';
    return got < 0 ? negative_errno() : (ssize_t)length;
}

ssize_t path_read_text(const char *path, char *text, size_t size)
{
    text[0] = '\0';
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        return negative_errno();
    ssize_t length = file_read_text(fd, text, size);
    close(fd);
    return length;
}

int file_write_all(int fd, const void *data, size_t size)
{
    for (const char *rest = data; size > 0;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(fd, rest, size));
        if (written < 0)
            return negative_errno();
        rest += written;
        size -= (size_t)written;
    }
    return 0;
}

void file_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

int user_directory(char *path, size_t size, bool create)
{
    /* Not XDG_RUNTIME_DIR: a batch job, a cron job and a login must all find the same place. */
    text_format(path, size, "/dev/shm/prony-%u", (unsigned)geteuid());
    if (create && mkdir(path, S_IRWXU) < 0 && errno != EEXIST)
        return fail_errno("cannot create %s", path);

    struct stat status;
    if (lstat(path, &status) < 0)
        return fail_errno("cannot use %s", path);
    if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() ||
        (status.st_mode & (S_IWGRP | S_IWOTH)))
        return fail(-EPERM, "%s is not a private directory of yours; name another with --board",
                    path);
    return 0;
}

bool user_file(char *path, size_t size, const char *name, bool create_directory)
{
    char directory[64];
    return user_directory(directory, sizeof directory, create_directory) == 0 &&
           text_format(path, size, "%s/%s", directory, name);
}
