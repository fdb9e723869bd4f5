#include "base/atomic_file.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

enum { MAX_SYMLINKS = 40 };

struct destination {
    char path[PATH_MAX]; /* after following symbolic links */
    struct stat old;     /* zeroed if there is no file yet */
    bool must_stay;      /* a new file in its place would lose something */
};

/* A new file gets its security label by itself, but no ACL or other attribute. */
static bool has_attributes(const char *path)
{
    char names[1024];
    ssize_t size = listxattr(path, names, sizeof names);
    for (char *name = names; name < names + size; name += strlen(name) + 1)
        if (!starts_with(name, "security."))
            return true;
    return size < 0 && errno == ERANGE;
}

/* Not realpath(), which fails on a link to a file that does not exist yet. */
static int find_destination(struct destination *file, const char *path)
{
    *file = (struct destination){0};
    if (!*path)
        return fail(-ENOENT, "a file's name is empty");
    if (stat(path, &file->old) < 0 ? errno != ENOENT : access(path, W_OK) < 0)
        return fail_errno("cannot write %s", path);
    if (file->old.st_mode && !S_ISREG(file->old.st_mode))
        return fail(-EINVAL, "cannot write %s: it is not a regular file", path);

    file->must_stay = file->old.st_nlink > 1 || has_attributes(path);
    char link[PATH_MAX];
    text_copy(file->path, sizeof file->path, path);
    ssize_t length;
    for (int hops = 0; (length = readlink(file->path, link, sizeof link - 1)) > 0; hops++) {
        link[length] = '\0';
        if (starts_with(link, "/dev/fd/") || starts_with(link, "/proc/")) {
            file->must_stay = true; /* someone reads it through a descriptor */
            break;
        }
        char *name = *link == '/' ? file->path : basename(file->path);
        if (hops == MAX_SYMLINKS || !text_copy(name, PATH_MAX - (size_t)(name - file->path), link))
            return fail(-ELOOP, "cannot write %s: its symbolic links cannot be followed", path);
    }
    return 0;
}

static int write_and_close(int fd, const void *data, size_t size, unsigned flags)
{
    int status = file_write_all(fd, data, size);
    if (status == 0 && (ftruncate(fd, (off_t)size) < 0 || (flags & ATOMIC_SYNC && fsync(fd) < 0)))
        status = negative_errno();
    return close(fd) < 0 && status == 0 ? negative_errno() : status;
}

/* With NULL for the data, the temporary file is only created and removed. */
static int write_by_rename(const struct destination *file, const void *data, size_t size,
                           unsigned flags)
{
    /* Not mkstemp(), whose mode ignores the umask and the directory's default ACL. */
    char temporary[PATH_MAX + 64];
    text_format(temporary, sizeof temporary, "%.*s.prony-%d-%llx",
                (int)(basename(file->path) - file->path), file->path, (int)getpid(),
                (long long)clock_ns(CLOCK_REALTIME));
    const struct stat *old = &file->old;
    int fd = open(temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC,
                  old->st_mode || flags & ATOMIC_PRIVATE ? 0600 : 0666);
    if (fd < 0)
        return negative_errno();

    bool is_alike = !old->st_mode || (fchown(fd, old->st_uid, old->st_gid) == 0 &&
                                      fchmod(fd, old->st_mode & 0777) == 0);
    int status = write_and_close(fd, data, is_alike ? size : 0, flags);
    if (status == 0 && data)
        status = !is_alike ? -EPERM : rename(temporary, file->path) < 0 ? negative_errno() : 0;
    if (status < 0 || !data)
        unlink(temporary);
    return status;
}

static int write_in_place(const struct destination *file, const void *data, size_t size,
                          unsigned flags)
{
    int fd = open(file->path, O_WRONLY | O_CLOEXEC);
    if (fd >= 0 && (size == 0 || fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, (off_t)size) == 0 ||
                    errno == EOPNOTSUPP))
        return write_and_close(fd, data, size, flags);
    int status = negative_errno();
    file_close(&fd);
    return status;
}

int atomic_file_write(const char *path, const void *data, size_t size, unsigned flags)
{
    struct destination file;
    int status = find_destination(&file, path);
    if (status < 0 || (!data && file.old.st_mode))
        return status;

    file.must_stay |= flags & ATOMIC_FILL_EMPTY && file.old.st_mode && file.old.st_size == 0;

    /* A signal must not leave the temporary file behind. */
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    status = file.must_stay ? -EPERM : write_by_rename(&file, data, size, flags);
    /* EBUSY and EROFS: the file is a mount point, as it often is in a container. */
    if (file.old.st_mode &&
        (status == -EPERM || status == -EACCES || status == -EBUSY || status == -EROFS))
        status = write_in_place(&file, data, size, flags);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return status < 0 ? as_failure(error_set_system(status, "cannot write %s", path)) : 0;
}

int atomic_file_check(const char *path)
{
    return atomic_file_write(path, NULL, 0, 0);
}
