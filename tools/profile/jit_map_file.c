#include "profile/jit_map_file.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "base/text.h"
#include "machine/proc_pid.h"
#include "symbols/regular_file.h"
#include "util/alloc.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* For coarse timestamps, and for a wall clock that is being corrected. */
#define AGE_TOLERANCE (2 * SECOND)

static uint64_t last_number(const char *status, const char *key, uint64_t otherwise)
{
    const char *numbers = text_field(status, key);
    for (uint64_t number; numbers && *numbers != '\n' && scan_u64(&numbers, &number);)
        otherwise = number;
    return otherwise;
}

static int64_t age_ns(pid_t pid, pid_t living, int64_t start_ns)
{
    struct pid_stat stat;
    if (living != pid || !pid_stat_read(pid, &stat))
        return monotonic_ns() - start_ns;
    return clock_ns(CLOCK_BOOTTIME) - (int64_t)stat.start_ticks * (SECOND / sysconf(_SC_CLK_TCK));
}

void jit_map_file_locate(struct jit_map_file *file, pid_t pid, pid_t living, int64_t start_ns)
{
    char path[64], status[8192] = "";
    text_format(path, sizeof path, "/proc/%d/status", living);
    path_read_text(path, status, sizeof status);
    text_format(path, sizeof path, "/proc/%d/root/tmp", living);

    /* The last numbers are the user that owns new files, and the id in the innermost namespace. */
    *file = (struct jit_map_file){
        .directory_fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC),
        .user = (uid_t)last_number(status, "Uid", geteuid()),
        .oldest =
            (clock_ns(CLOCK_REALTIME) - age_ns(pid, living, start_ns) - AGE_TOLERANCE) / SECOND,
    };
    text_format(file->name, sizeof file->name, "perf-%d.map",
                living == pid ? (pid_t)last_number(status, "NSpid", (uint64_t)pid) : pid);
}

static char *reason_to_refuse(const struct jit_map_file *file, const struct stat *status)
{
    if (!S_ISREG(status->st_mode))
        return text_new("it is not a regular file");
    if (status->st_uid != 0 && status->st_uid != geteuid() && status->st_uid != file->user)
        return text_new("it belongs to user %u, and not to you, root or the process's user",
                        status->st_uid);
    return status->st_mtime < file->oldest ? text_new("it is older than the process") : NULL;
}

/* O_PATH opens no device and waits for no FIFO, and the file that is checked is the one read. */
int jit_map_file_open(struct jit_map_file *file)
{
    struct stat status;
    int fd = -1, handle = openat(file->directory_fd, file->name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
    free(file->refusal);
    file->refusal = NULL;
    if (handle >= 0 && fstat(handle, &status) == 0 &&
        !(file->refusal = reason_to_refuse(file, &status)) &&
        (fd = path_descriptor_open(handle)) < 0)
        file->refusal = text_new("it cannot be read: %s", strerror(errno));
    file_close(&handle);
    return fd;
}

void jit_map_file_close(struct jit_map_file *file)
{
    file_close(&file->directory_fd);
}
