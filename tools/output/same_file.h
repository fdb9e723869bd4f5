#pragma once

#include <stdbool.h>
#include <string.h>
#include <sys/stat.h>

/* By name, or through a link or another spelling. NULL is the same as nothing. */
static inline bool same_file(const char *one, const char *other)
{
    struct stat a, b;
    return one && other &&
           (strcmp(one, other) == 0 || (stat(one, &a) == 0 && stat(other, &b) == 0 &&
                                        a.st_dev == b.st_dev && a.st_ino == b.st_ino));
}
