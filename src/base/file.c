#include "base/file.h"

#include "base/error.h"

#include <fcntl.h>
#include <unistd.h>

ssize_t file_read_text(int fd, char *text, size_t size)
{
    /* The kernel hands over at most about a page of a listing at a time. Anything much shorter
     * is the end, which saves a second call for nearly every file. */
    enum { SURELY_THE_END = 1024 };
    size_t length = 0;
    ssize_t got;
    do {
        got = TEMP_FAILURE_RETRY(pread(fd, text + length, size - 1 - length, (off_t)length));
        length += got > 0 ? (size_t)got : 0;
    } while (got >= SURELY_THE_END && length < size - 1);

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
