#include "process/executable.h"

#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/xattr.h>
#include <unistd.h>

char *executable_find(const char *name)
{
    if (strchr(name, '/'))
        return text_new("%s", name);
    const char *list = getenv("PATH");
    for (list = list ? list : "/bin:/usr/bin";; list++) {
        int length = (int)strcspn(list, ":");
        char *path = text_new("%.*s%s%s", length, list, length ? "/" : "", name);
        struct stat status;
        if (stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0)
            return path;
        free(path);
        if (!*(list += length))
            return NULL;
    }
}

bool executable_gains_privilege(const char *path)
{
    struct stat status;
    struct statvfs mount;
    if (stat(path, &status) < 0 || statvfs(path, &mount) < 0 || mount.f_flag & ST_NOSUID)
        return false;
    bool set_id = (status.st_mode & S_ISUID && status.st_uid != getuid()) ||
                  (status.st_mode & S_ISGID && status.st_gid != getgid());
    return (set_id && prctl(PR_GET_NO_NEW_PRIVS, 0UL, 0UL, 0UL, 0UL) != 1) ||
           (getuid() != 0 && getxattr(path, "security.capability", NULL, 0) > 0);
}
