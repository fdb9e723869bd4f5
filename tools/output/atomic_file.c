#include "output/atomic_file.h"

#include "base/file.h"
#include "util/alloc.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int atomic_file_open(struct atomic_file *draft, const char *path)
{
    char *target = realpath(path, NULL);
    *draft = (struct atomic_file){.target = target ? target : must(strdup(path)), .fd = -1};

    struct stat old;
    mode_t mask = umask(0);
    umask(mask);
    if (stat(path, &old) < 0)
        old.st_mode = 0666 & ~mask;
    else if (!S_ISREG(old.st_mode))
        return fail(-EINVAL, "cannot write %s: it is not a regular file", path);
    else if (access(path, W_OK) < 0)
        return fail_errno("cannot write %s", path);

    char *copy = must(strdup(draft->target));
    draft->path = text_new("%s/.prony-XXXXXX", dirname(copy));
    free(copy);
    if ((draft->fd = mkostemp(draft->path, O_CLOEXEC)) < 0)
        return fail_errno("cannot write %s", path);
    fchmod(draft->fd, old.st_mode & 0777); /* some file systems have no modes */
    return 0;
}

int atomic_file_commit(struct atomic_file *draft)
{
    if (rename(draft->path, draft->target) < 0)
        return negative_errno();
    file_close(&draft->fd);
    return 0;
}

void atomic_file_close(struct atomic_file *draft)
{
    if (draft->fd >= 0)
        unlink(draft->path);
    file_close(&draft->fd);
    free(draft->path);
    free(draft->target);
}

int atomic_file_check(const char *path)
{
    if (!*path)
        return fail(-ENOENT, "a file's name is empty");
    struct atomic_file draft;
    int status = atomic_file_open(&draft, path);
    atomic_file_close(&draft);
    return status;
}
