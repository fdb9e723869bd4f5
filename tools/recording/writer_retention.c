#include "recording/writer_retention.h"

#include "output/notice.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct finished_file {
    char *name;
    struct stat status;
};

void retention_add(struct retention *retention, const struct recording_file *file)
{
    struct finished_file *finished = PUSH(retention->files, retention->count);
    finished->name = text_new("%s", file->name);
    fstat(file->fd, &finished->status);
}

/* A link or a device that was written through is not ours. Inode numbers are reused. */
static bool is_unchanged(const struct finished_file *file)
{
    const struct stat *then = &file->status;
    struct stat now;
    return lstat(file->name, &now) == 0 && S_ISREG(now.st_mode) && now.st_dev == then->st_dev &&
           now.st_ino == then->st_ino && now.st_size == then->st_size &&
           now.st_mtim.tv_sec == then->st_mtim.tv_sec &&
           now.st_mtim.tv_nsec == then->st_mtim.tv_nsec;
}

void retention_trim(struct retention *retention, size_t kept)
{
    while (retention->count > kept) {
        struct finished_file *oldest = retention->files;
        if (is_unchanged(oldest) && unlink(oldest->name) < 0)
            notice("cannot delete %s: %s", oldest->name, strerror(errno));
        free(oldest->name);
        memmove(oldest, oldest + 1, --retention->count * sizeof *oldest);
    }
}

void retention_free(struct retention *retention)
{
    for (size_t i = 0; i < retention->count; i++)
        free(retention->files[i].name);
    free(retention->files);
}
