#include "board/directory.h"

#include "base/file.h"
#include "base/text.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static const char *chosen;

static bool others_can_write(const struct stat *status)
{
    return status->st_mode & (S_IWGRP | S_IWOTH);
}

void board_choose(const char *directory)
{
    chosen = directory;
}

const char *board_named(const char *directory)
{
    if (!directory)
        directory = chosen ? chosen : secure_getenv("PRONY_BOARD");
    return directory && *directory ? directory : NULL;
}

int board_directory_open(const char *path, struct stat *status)
{
    int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0)
        return fail_errno("cannot open the board %s", path);
    if (fstat(fd, status) == 0 && !others_can_write(status))
        return fd;
    close(fd);
    return fail(-EPERM, "the board %s is not trusted: others can write to it (chmod go-w)", path);
}

int section_check_trust(const struct stat *section, const struct stat *directory)
{
    uid_t owner = section->st_uid;
    if (!S_ISREG(section->st_mode))
        return fail(-EBADMSG, "not a regular file");
    if (owner != 0 && owner != geteuid() && owner != directory->st_uid)
        return fail(-EPERM, "not trusted: its owner is not root, you or the directory's owner");
    if (others_can_write(section))
        return fail(-EPERM, "not trusted: others can write to it");
    return 0;
}

void read_boot_id(char id[BOOT_ID_SIZE])
{
    memset(id, 0, BOOT_ID_SIZE);
    path_read_text("/proc/sys/kernel/random/boot_id", id, BOOT_ID_SIZE);
    text_trim(id);
}
