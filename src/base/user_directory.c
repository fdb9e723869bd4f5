#include "base/user_directory.h"

#include "base/text.h"

#include <sys/stat.h>
#include <unistd.h>

int user_directory(char *path, size_t size, bool create)
{
    /* Not XDG_RUNTIME_DIR: a batch job, a cron job and a login must all find the same place. */
    text_format(path, size, "/dev/shm/prony-%u", (unsigned)geteuid());
    if (create && mkdir(path, S_IRWXU) < 0 && errno != EEXIST)
        return fail_errno("cannot create %s", path);

    struct stat status;
    if (lstat(path, &status) < 0)
        return fail_errno("cannot use %s", path);
    if (!S_ISDIR(status.st_mode) || status.st_uid != geteuid() ||
        (status.st_mode & (S_IWGRP | S_IWOTH)))
        return fail(-EPERM, "%s is not a private directory of yours; name another with --board",
                    path);
    return 0;
}
