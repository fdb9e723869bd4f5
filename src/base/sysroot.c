#include "base/sysroot.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "base/text.h"

#include <fcntl.h>
#include <glob.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { NUMBER_SIZE = 64, MAX_TIMEOUTS = 4 };

#define REWRITE_TIMEOUT (50 * MILLISECOND)

static char root[PATH_MAX];
static bool is_chosen;

#define FORMAT_PATH(path, format)                                                                  \
    do {                                                                                           \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        vsnprintf(path, sizeof(path), format, arguments);                                          \
        va_end(arguments);                                                                         \
    } while (0)

int sysroot_choose(const char *directory)
{
    is_chosen = true;
    if (!directory)
        directory = secure_getenv("PRONY_SYSROOT");
    root[0] = '\0';
    if (!directory || !*directory)
        return 0;

    char resolved[PATH_MAX];
    if (!realpath(directory, resolved))
        return fail_errno("cannot use the sysroot %s", directory);
    text_copy(root, sizeof root, strcmp(resolved, "/") == 0 ? "" : resolved);
    if (sysroot_exists("/proc") || sysroot_exists("/sys") || sysroot_exists("/dev/cpu"))
        return 0;
    root[0] = '\0';
    return fail(-ENOENT, "the sysroot %s is not a directory that holds proc/ or sys/%s", directory,
                ends_with(directory, "gz") ? "; unpack it first" : "");
}

int sysroot_from_environment(void)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    int status = is_chosen ? 0 : sysroot_choose(NULL);
    is_chosen = status == 0;
    pthread_mutex_unlock(&lock);
    return status;
}

const char *sysroot_directory(void)
{
    return root;
}

bool sysroot_is_live(void)
{
    return root[0] == '\0';
}

static int open_under_root(const char *path)
{
    char full[PATH_MAX];
    if (!text_format(full, sizeof full, "%s%s", root, path))
        return -ENAMETOOLONG;
    int fd = open(full, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    return fd < 0 ? negative_errno() : fd;
}

int sysroot_open(const char *path)
{
    int fd = open_under_root(path);
    return fd < 0 ? as_failure(error_set_system(fd, "cannot read %s", path)) : fd;
}

bool sysroot_exists(const char *format, ...)
{
    char path[PATH_SIZE], full[PATH_MAX];
    FORMAT_PATH(path, format);
    return text_format(full, sizeof full, "%s%s", root, path) && access(full, F_OK) == 0;
}

/* The kernel's files are never empty, but a copy is for a moment whenever a script rewrites it.
 * Some stay empty, so the process stops waiting after a few timeouts. */
static ssize_t read_when_written(int fd, char *text, size_t size)
{
    static atomic_int timeouts;
    ssize_t length = file_read_text(fd, text, size);
    if (length != 0 || sysroot_is_live() || timeouts >= MAX_TIMEOUTS)
        return length;

    for (int64_t end_ns = monotonic_ns() + REWRITE_TIMEOUT; length == 0 && monotonic_ns() < end_ns;
         length = file_read_text(fd, text, size))
        sleep_until(monotonic_ns() + 50 * MICROSECOND);
    timeouts += length == 0;
    return length;
}

static int read_whole(const char *path, ssize_t (*read_text)(int, char *, size_t), char *text,
                      size_t size)
{
    text[0] = '\0';
    int fd = sysroot_open(path);
    if (fd < 0)
        return fd;
    ssize_t length = read_text(fd, text, size);
    close(fd);
    if (length < 0)
        return as_failure(error_set_system((int)length, "cannot read %s", path));
    text_trim(text);
    return 0;
}

int sysroot_text(char *text, size_t size, const char *format, ...)
{
    char path[PATH_SIZE];
    FORMAT_PATH(path, format);
    return read_whole(path, file_read_text, text, size);
}

int sysroot_number(int64_t *value, const char *format, ...)
{
    char path[PATH_SIZE], text[NUMBER_SIZE];
    FORMAT_PATH(path, format);
    int status = read_whole(path, read_when_written, text, sizeof text);
    if (status < 0)
        return status;
    return parse_i64(text, value) ? 0 : fail(-EBADMSG, "%s does not hold a number", path);
}

static int compare_naturally(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

struct path_list sysroot_glob(const char *format, ...)
{
    char path[PATH_SIZE], pattern[2 * sizeof root + sizeof path];
    FORMAT_PATH(path, format);

    char *end = pattern;
    for (const char *c = root; *c; c++) {
        if (strchr("*?[\\", *c))
            *end++ = '\\';
        *end++ = *c;
    }
    text_copy(end, sizeof path, path);

    struct path_list list = {0};
    glob_t found;
    if (glob(pattern, GLOB_NOSORT, NULL, &found) != 0)
        return list;
    list.paths = calloc(found.gl_pathc, sizeof *list.paths);
    for (size_t i = 0; list.paths && i < found.gl_pathc; i++)
        if ((list.paths[list.count] = strdup(found.gl_pathv[i] + strlen(root))))
            list.count++;
    globfree(&found);
    if (list.count > 0)
        qsort(list.paths, list.count, sizeof *list.paths, compare_naturally);
    return list;
}

void path_list_free(struct path_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free(list->paths[i]);
    free(list->paths);
    *list = (struct path_list){0};
}

int kernel_file_open(struct kernel_file *file, const char *format, ...)
{
    char path[PATH_SIZE];
    FORMAT_PATH(path, format);
    file->path = strdup(path);
    if (!file->path)
        return fail_no_memory();
    file->fd = sysroot_open(path);
    return file->fd < 0 ? file->fd : 0;
}

void kernel_file_close(struct kernel_file *file)
{
    if (file->path)
        file_close(&file->fd);
    free(file->path);
    file->path = NULL;
}

bool kernel_file_was_replaced(const struct kernel_file *file)
{
    struct stat status;
    return !sysroot_is_live() && fstat(file->fd, &status) == 0 && status.st_nlink == 0;
}

int kernel_file_text(struct kernel_file *file, char *text, size_t size)
{
    if (!file->path)
        return -ENOENT;
    if (file->fd >= 0 && kernel_file_was_replaced(file))
        file_close(&file->fd);
    if (file->fd < 0 && (file->fd = open_under_root(file->path)) < 0)
        return file->fd;

    ssize_t length = read_when_written(file->fd, text, size);
    /* Only for a file that is gone: privilege dropped since may not allow a second open. */
    if (length == -ENODEV || length == -ENOENT || length == -ESTALE)
        file_close(&file->fd);
    return length < 0 ? (int)length : 0;
}

int kernel_file_number(struct kernel_file *file, int64_t *value)
{
    char text[NUMBER_SIZE];
    int status = kernel_file_text(file, text, sizeof text);
    if (status < 0)
        return status;
    return parse_i64(text, value) ? 0 : -EBADMSG;
}
