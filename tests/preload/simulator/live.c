/* The other calls through which a process could notice that the tree is not its own machine. */
#include "simulator.h"

#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define REDIRECTED(path) tree_redirect(path, (char[PATH_MAX]){0})

INTERPOSED int access(const char *path, int mode)
{
    return NEXT(access)(REDIRECTED(path), mode);
}

INTERPOSED int stat(const char *path, struct stat *status)
{
    return fstatat(AT_FDCWD, REDIRECTED(path), status, 0);
}

INTERPOSED DIR *opendir(const char *path)
{
    return NEXT(opendir)(REDIRECTED(path));
}

INTERPOSED ssize_t readlink(const char *path, char *buffer, size_t size)
{
    return NEXT(readlink)(REDIRECTED(path), buffer, size);
}

static void drop_root(char *path)
{
    size_t length = strlen(tree_root());
    if (strncmp(path, tree_root(), length) == 0)
        memmove(path, path + length, strlen(path + length) + 1);
}

INTERPOSED char *realpath(const char *path, char *resolved)
{
    const char *real = REDIRECTED(path);
    resolved = NEXT(realpath)(real, resolved);
    if (resolved && real != path)
        drop_root(resolved);
    return resolved;
}

INTERPOSED int glob(const char *pattern, int flags, int (*on_error)(const char *, int),
                    glob_t *found)
{
    const char *real = REDIRECTED(pattern);
    int status = NEXT64(glob)(real, flags, on_error, found);
    for (size_t i = 0; status == 0 && real != pattern && i < found->gl_pathc; i++)
        drop_root(found->gl_pathv[i]);
    return status;
}

/* A thread only believes that it moves. */
static _Thread_local int current_cpu;

INTERPOSED int sched_getaffinity(pid_t pid, size_t size, cpu_set_t *set)
{
    char *list = tree_is_live() ? tree_text("simulator/allowed") : NULL;
    if (!list)
        return NEXT(sched_getaffinity)(pid, size, set);
    CPU_ZERO_S(size, set);
    for (char *rest = list; *rest && *rest != '\n';) {
        size_t cpu = strtoul(rest, &rest, 10);
        CPU_SET_S(cpu, size, set);
    }
    free(list);
    return 0;
}

INTERPOSED int sched_setaffinity(pid_t pid, size_t size, const cpu_set_t *set)
{
    if (!tree_is_live())
        return NEXT(sched_setaffinity)(pid, size, set);
    for (size_t cpu = 0; cpu < size * CHAR_BIT; cpu++) {
        if (CPU_ISSET_S(cpu, size, set)) {
            current_cpu = (int)cpu;
            return 0;
        }
    }
    return (int)with_errno(-EINVAL);
}

INTERPOSED int sched_getcpu(void)
{
    return tree_is_live() ? current_cpu : NEXT(sched_getcpu)();
}

INTERPOSED int ioctl(int fd, unsigned long request, ...)
{
    va_list arguments;
    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);

    if (!is_fake_event(fd) ||
        (request != PERF_EVENT_IOC_ENABLE && request != PERF_EVENT_IOC_DISABLE))
        return NEXT(ioctl)(fd, request, argument);
    fake_perf_enable(fd, request == PERF_EVENT_IOC_ENABLE);
    return 0;
}

INTERPOSED long syscall(long number, ...)
{
    long words[6];
    va_list arguments;
    va_start(arguments, number);
    for (size_t i = 0; i < 6; i++)
        words[i] = va_arg(arguments, long);
    va_end(arguments);

    if (number != SYS_perf_event_open || !tree_is_live())
        return NEXT(syscall)(number, words[0], words[1], words[2], words[3], words[4], words[5]);
    const void *attributes;
    memcpy(&attributes, &words[0], sizeof attributes);
    return with_errno(fake_perf_open(attributes, (pid_t)words[1], (int)words[2], (int)words[3],
                                     (unsigned long)words[4]));
}
