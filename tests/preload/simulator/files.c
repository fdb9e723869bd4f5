/* Files of the tree that hold formulas are worked out at the instant of each read. */
#include "simulator.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* Such a file starts "#simulated KIND ERRNO", with the error that opening it gives, or 0. */
#define MARK "#simulated "

struct open_file {
    char *path;
    char *source;   /* as last loaded; NULL for a file with no formula */
    char *rendered; /* at the last read from the start, as the kernel keeps it */
    size_t length;
    atomic_uint reads;
};

static struct open_file *_Atomic files[MAX_DESCRIPTORS];

static struct open_file *file_of(int fd)
{
    return fd >= 0 && fd < MAX_DESCRIPTORS ? files[fd] : NULL;
}

static void forget(int fd)
{
    struct open_file *file = file_of(fd);
    if (!file)
        return;
    files[fd] = NULL;
    free(file->path);
    free(file->source);
    free(file->rendered);
    free(file);
}

static bool is_kind(const struct open_file *file, const char *kind)
{
    return file->source && strncmp(file->source + strlen(MARK), kind, strlen(kind)) == 0;
}

/* Gives the error that opening the file is to give. */
static int load(struct open_file *file, int fd)
{
    char start[sizeof MARK] = "";
    NEXT64(pread)(fd, start, strlen(MARK), 0);
    free(file->source);
    file->source = strcmp(start, MARK) == 0 ? descriptor_text(fd) : NULL;
    return file->source ? -(int)strtol(strchr(file->source + strlen(MARK), ' '), NULL, 10) : 0;
}

INTERPOSED int open(const char *path, int flags, ...)
{
    va_list arguments;
    va_start(arguments, flags);
    mode_t mode = va_arg(arguments, mode_t);
    va_end(arguments);

    char buffer[PATH_MAX];
    const char *root = tree_root();
    path = tree_redirect(path, buffer);
    int fd = NEXT64(open)(path, flags, mode);
    forget(fd);
    if (fd < 0 || fd >= MAX_DESCRIPTORS || !*root || strncmp(path, root, strlen(root)) != 0)
        return fd;

    struct open_file *file = calloc(1, sizeof *file);
    files[fd] = file;
    file->path = strdup(path);
    int status = load(file, fd);
    if (status < 0)
        close(fd);
    return status < 0 ? (int)with_errno(status) : fd;
}

INTERPOSED int close(int fd)
{
    forget(fd);
    if (is_fake_event(fd))
        fake_perf_close(fd);
    return NEXT(close)(fd);
}

/* A test changes a file by replacing it. To the reader it is the same file, or it has gone. */
static int follow_replacement(struct open_file *file, int fd)
{
    struct stat status;
    if (fstat(fd, &status) < 0 || status.st_nlink > 0)
        return 0;
    int fresh = NEXT64(open)(file->path, O_RDONLY | O_CLOEXEC);
    if (fresh < 0)
        return is_kind(file, "msr") ? -ENXIO : -ENODEV;
    dup3(fresh, fd, O_CLOEXEC);
    NEXT(close)(fresh);
    load(file, fd);
    return 0;
}

static int evaluate_read(struct open_file *file, const char *formula, uint64_t detail,
                         struct evaluation *evaluation)
{
    *evaluation = (struct evaluation){.time = tree_now(), .reads = file->reads++};
    tree_log(evaluation->time, file->path + strlen(tree_root()) + 1, detail);
    return evaluate(formula, evaluation);
}

/* The offset is the register's number, and a longer read repeats the same register. */
static ssize_t read_register(struct open_file *file, void *buffer, size_t size, off_t offset)
{
    bool safe = is_kind(file, "msr_safe");
    uint64_t value;
    if (safe ? size != sizeof value : size % sizeof value != 0)
        return -EINVAL;
    char key[32];
    snprintf(key, sizeof key, "%" PRIx32, (uint32_t)offset);
    const char *formula = formula_for(file->source, key);
    if (!formula)
        return safe ? -EACCES : -EIO;

    struct evaluation evaluation;
    int status = evaluate_read(file, formula, (uint32_t)offset, &evaluation);
    free(evaluation.text);
    value = (uint64_t)evaluation.result;
    for (size_t at = 0; status == 0 && at < size; at += sizeof value)
        memcpy((char *)buffer + at, &value, sizeof value);
    return status < 0 ? status : (ssize_t)size;
}

static ssize_t read_text(struct open_file *file, void *buffer, size_t size, off_t offset)
{
    if (offset == 0 || !file->rendered) {
        struct evaluation evaluation;
        int status = evaluate_read(file, strchr(file->source, '\n') + 1, 0, &evaluation);
        free(file->rendered);
        file->rendered = evaluation.text;
        file->length = evaluation.length;
        if (status < 0)
            return status;
    }
    size_t left = (size_t)offset < file->length ? file->length - (size_t)offset : 0;
    size = size < left ? size : left;
    memcpy(buffer, file->rendered + file->length - left, size);
    return (ssize_t)size;
}

INTERPOSED ssize_t pread(int fd, void *buffer, size_t size, off_t offset)
{
    struct open_file *file = file_of(fd);
    int status = file ? follow_replacement(file, fd) : 0;
    if (status < 0)
        return with_errno(status);
    if (!file || !file->source)
        return NEXT64(pread)(fd, buffer, size, offset);
    return with_errno(is_kind(file, "msr") ? read_register(file, buffer, size, offset)
                                           : read_text(file, buffer, size, offset));
}

INTERPOSED ssize_t read(int fd, void *buffer, size_t size)
{
    if (is_fake_event(fd))
        return with_errno(fake_perf_read(fd, buffer, size));
    struct open_file *file = file_of(fd);
    if (!file || !file->source)
        return NEXT(read)(fd, buffer, size);

    ssize_t length = pread(fd, buffer, size, lseek(fd, 0, SEEK_CUR));
    if (length > 0 && !is_kind(file, "msr"))
        lseek(fd, length, SEEK_CUR);
    return length;
}

/* What a build with _FORTIFY_SOURCE calls in their place. */
INTERPOSED ssize_t __read_chk(int fd, void *buffer, size_t size, size_t room)
{
    return read(fd, buffer, size);
}

INTERPOSED ssize_t __pread64_chk(int fd, void *buffer, size_t size, off_t offset, size_t room)
{
    return pread(fd, buffer, size, offset);
}
