/* A write to a simulated msr device replaces the register's formula with the value. A register's
 * line "wNUMBER FORMULA", if it has one, gives the bits that may be set; others fault. */
#include "simulator.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define DEVICE_MARK "#simulated msr "

static uint64_t writable_bits(const char *table, uint32_t address)
{
    char key[32];
    snprintf(key, sizeof key, "w%" PRIx32, address);
    const char *formula = formula_for(table, key);
    return formula ? strtoull(formula, NULL, 10) : UINT64_MAX;
}

/* The file is replaced whole, so that readers follow it as they do a test's changes. */
static int write_register(const char *path, const char *table, uint32_t address, uint64_t value)
{
    char key[32], draft[PATH_MAX + 32];
    snprintf(key, sizeof key, "%" PRIx32, address);
    const char *formula = formula_for(table, key);
    if (!formula || (value & ~writable_bits(table, address)))
        return -EIO;

    snprintf(draft, sizeof draft, "%s.%d", path, gettid());
    FILE *file = fopen(draft, "we");
    if (!file)
        return -errno;
    fprintf(file, "%.*s%" PRIu64 "%s", (int)(formula - table), table, value,
            strchrnul(formula, '\n'));
    fclose(file);
    return rename(draft, path) < 0 ? -errno : (int)sizeof value;
}

INTERPOSED ssize_t pwrite(int fd, const void *buffer, size_t size, off_t offset)
{
    char link[32], path[PATH_MAX] = "";
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    size_t root_length = strlen(tree_root());
    if (readlink(link, path, sizeof path - 1) < 0 || root_length == 0 ||
        strncmp(path, tree_root(), root_length) != 0 || !strstr(path + root_length, "/dev/cpu/"))
        return NEXT64(pwrite)(fd, buffer, size, offset);

    char *deleted = strstr(path + root_length, " (deleted)");
    if (deleted)
        *deleted = '\0';
    char *table = tree_text("%s", path + root_length + 1);
    int status = table ? -EINVAL : -ENXIO;
    uint64_t value;
    if (table && size == sizeof value && strncmp(table, DEVICE_MARK, strlen(DEVICE_MARK)) == 0) {
        memcpy(&value, buffer, sizeof value);
        status = write_register(path, table, (uint32_t)offset, value);
    }
    free(table);
    return with_errno(status);
}
