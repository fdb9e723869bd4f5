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

static bool is_unchanged(const struct finished_file *file)
{
    struct stat now;
    return stat(file->name, &now) == 0 && now.st_dev == file->status.st_dev &&
           now.st_ino == file->status.st_ino && now.st_size == file->status.st_size;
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
