#include "recording/writer_file.h"

#include "base/text.h"
#include "util/alloc.h"

#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    COMPRESSION_LEVEL = 1,
    WINDOW_LOG = 17,
    WINDOW_BYTES = 1 << WINDOW_LOG,
    FRAME_OVERHEAD = 64
};
enum { PIPE_POLL_MS = 1000 };

static int lock_file(struct recording_file *file, bool replace)
{
    struct stat status;
    if (file->fd < 0 || fstat(file->fd, &status) < 0)
        return fail_errno("cannot write %s", file->name);
    file->is_regular = S_ISREG(status.st_mode);
    if (!file->owns_fd || !file->is_regular)
        return 0;
    file->has_name = status.st_nlink > 0;
    if (flock(file->fd, LOCK_EX | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
        file->created = false;
        return fail(-EEXIST, "another logger is writing %s", file->name);
    }
    if (status.st_size > 0 && !replace)
        return fail(-EEXIST, "%s exists: choose another name, or add --force", file->name);
    return 0;
}

int recording_file_open(struct recording_file *file, const char *path, bool replace)
{
    *file = (struct recording_file){
        .name = text_new("%s", path ? path : "standard output"),
        .fd = STDOUT_FILENO,
        .owns_fd = path != NULL,
    };
    if (path) {
        int flags = O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY;
        file->created = (file->fd = open(path, flags | O_EXCL, 0666)) >= 0;
        if (!file->created)
            file->fd = open(path, flags, 0666);
    }
    int status = lock_file(file, replace);
    if (status < 0) {
        recording_file_close(file);
    } else if (ends_with(file->name, ".zst")) {
        file->compressor = must(ZSTD_createCCtx());
        ZSTD_CCtx_setParameter(file->compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
        ZSTD_CCtx_setParameter(file->compressor, ZSTD_c_windowLog, WINDOW_LOG);
        ZSTD_CCtx_setParameter(file->compressor, ZSTD_c_checksumFlag, 1);
    }
    return status;
}

static bool stop_signal_pending(void)
{
    sigset_t pending;
    sigpending(&pending);
    return sigismember(&pending, SIGINT) || sigismember(&pending, SIGTERM) ||
           sigismember(&pending, SIGHUP);
}

/* Writes of up to PIPE_BUF are atomic and do not block on a ready pipe, so rows stay whole. */
static size_t atomic_write_size(const char *bytes, size_t size)
{
    if (size <= PIPE_BUF)
        return size;
    const char *line_end = memrchr(bytes, '\n', PIPE_BUF);
    return line_end ? (size_t)(line_end + 1 - bytes) : PIPE_BUF;
}

/* Polls first: signals are blocked, so a write to a stalled reader could not be interrupted. */
static int write_to_pipe(int fd, const char *bytes, size_t size)
{
    while (size > 0) {
        if (poll(&(struct pollfd){.fd = fd, .events = POLLOUT}, 1, PIPE_POLL_MS) == 0) {
            if (stop_signal_pending())
                return -EINTR;
            continue;
        }
        ssize_t count = write(fd, bytes, atomic_write_size(bytes, size));
        if (count < 0 && errno != EINTR && errno != EAGAIN)
            return negative_errno();
        bytes += count > 0 ? count : 0;
        size -= count > 0 ? (size_t)count : 0;
    }
    return 0;
}

/* After a failure, truncates the partly written row or compressed frame. */
static int write_to_disk(const struct recording_file *file, const char *bytes, size_t size)
{
    if (file->owns_fd && file->size == 0 && ftruncate(file->fd, 0) < 0)
        return negative_errno();
    for (size_t done = 0; done < size;) {
        ssize_t count = TEMP_FAILURE_RETRY(write(file->fd, bytes + done, size - done));
        if (count > 0) {
            done += (size_t)count;
            continue;
        }
        int code = negative_errno();
        const char *line_end = file->compressor ? NULL : memrchr(bytes, '\n', done);
        off_t excess = bytes + done - (line_end ? line_end + 1 : bytes);
        if (excess > 0 && ftruncate(file->fd, lseek(file->fd, -excess, SEEK_CUR)) < 0)
            errno = 0; /* readers stop at the last whole row anyway */
        return code;
    }
    return 0;
}

/* A whole frame each time: zstd's own tools reject a file whose last frame is open. zstd is not
 * told the size, for which it would reallocate, and over days that fragments the heap. */
static size_t compress(struct recording_file *file, const char *text, size_t size)
{
    size_t capacity = ZSTD_compressBound(MAX(size, WINDOW_BYTES)) + FRAME_OVERHEAD;
    if (capacity > file->capacity)
        file->frame = must(realloc(file->frame, file->capacity = capacity));

    ZSTD_inBuffer input = {text, size};
    ZSTD_outBuffer output = {file->frame, file->capacity};
    if (ZSTD_isError(ZSTD_compressStream(file->compressor, &output, &input)) ||
        ZSTD_compressStream2(file->compressor, &output, &input, ZSTD_e_end) != 0)
        out_of_memory();
    return output.pos;
}

/* Writes to a removed file succeed, and are lost. */
static int check_not_removed(struct recording_file *file)
{
    struct stat status;
    if (!file->has_name || fstat(file->fd, &status) < 0 || status.st_nlink > 0)
        return 0;
    file->has_name = file->created = false;
    return fail(-ENOENT, "%s was removed while it was being written", file->name);
}

int recording_file_write(struct recording_file *file, const char *text, size_t size)
{
    if (file->compressor) {
        size = compress(file, text, size);
        text = file->frame;
    }
    int status =
        file->is_regular ? write_to_disk(file, text, size) : write_to_pipe(file->fd, text, size);
    file->size += size;
    return status < 0 ? as_failure(error_set_system(status, "cannot write %s", file->name))
                      : check_not_removed(file);
}

int recording_file_close(struct recording_file *file)
{
    int status = check_not_removed(file);
    if (file->created && file->size == 0)
        unlink(file->name);
    if (file->owns_fd && file->fd >= 0 && close(file->fd) < 0)
        status = fail_errno("cannot write %s", file->name);
    ZSTD_freeCCtx(file->compressor);
    free(file->frame);
    free(file->name);
    *file = (struct recording_file){.fd = -1};
    return status;
}
