/* Where the machine is, what time it is there, and which paths lead into it. */
#include "simulator.h"

#include <ctype.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

static char root[PATH_MAX / 2];
static bool live, logging;
static int64_t origin_ns;

__attribute__((constructor)) static void read_environment(void)
{
    const char *directory = getenv("SIMULATOR_ROOT"), *origin = getenv("SIMULATOR_ORIGIN_NS");
    if (!directory || !origin)
        return;
    snprintf(root, sizeof root, "%s", directory);
    origin_ns = strtoll(origin, NULL, 10);
    live = getenv("SIMULATOR_LIVE") != NULL;
    logging = getenv("SIMULATOR_LOG") != NULL;
}

const char *tree_root(void)
{
    return root;
}

bool tree_is_live(void)
{
    return live;
}

long double tree_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (long double)(now.tv_sec * INT64_C(1000000000) + now.tv_nsec - origin_ns) / 1e9L;
}

static bool is_within(const char *path, const char *directory)
{
    size_t length = strlen(directory);
    return strncmp(path, directory, length) == 0 && (path[length] == '/' || !path[length]);
}

/* Processes are real, and so is the boot that they share. */
static bool describes_the_machine(const char *path)
{
    if (is_within(path, "/proc"))
        return path[5] && !isdigit(path[6]) && !is_within(path, "/proc/self") &&
               !is_within(path, "/proc/thread-self") && !is_within(path, "/proc/sys/kernel/random");
    return is_within(path, "/sys") || is_within(path, "/dev/cpu");
}

const char *tree_redirect(const char *path, char buffer[PATH_MAX])
{
    if (!live || !describes_the_machine(path))
        return path;
    snprintf(buffer, PATH_MAX, "%s%s", root, path);
    return buffer;
}

char *descriptor_text(int fd)
{
    struct stat status;
    char *text = fstat(fd, &status) == 0 ? calloc(1, (size_t)status.st_size + 1) : NULL;
    if (text)
        NEXT64(pread)(fd, text, (size_t)status.st_size, 0);
    return text;
}

static int open_in_tree(const char *name, int flags)
{
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", root, name);
    return NEXT64(open)(path, flags | O_CLOEXEC);
}

char *tree_text(const char *format, ...)
{
    char name[PATH_MAX];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);

    int fd = open_in_tree(name, O_RDONLY);
    if (fd < 0)
        return NULL;
    char *text = descriptor_text(fd);
    NEXT(close)(fd);
    return text;
}

void tree_log(long double time, const char *what, uint64_t detail)
{
    int fd = logging ? open_in_tree("simulator/log", O_WRONLY | O_APPEND) : -1;
    if (fd < 0)
        return;
    dprintf(fd, "%.9Lf %" PRIu64 " %s\n", time, detail, what);
    NEXT(close)(fd);
}
