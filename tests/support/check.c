#include "support/check.h"

#include "base/sysroot.h"
#include "base/text.h"

#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

static char directory[64];

void stop_test(const char *file, int line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vprint_error(format, arguments);
    va_end(arguments);
    print_error("\n");
    _fail(file, line);
    abort();
}

void skip_test(const char *file, int line, const char *reason)
{
    const char *build = getenv("PRONY_BUILD");
    if (build) {
        char path[PATH_SIZE];
        text_format(path, sizeof path, "%s/skipped.txt", build);
        FILE *listing = fopen(path, "a");
        require(listing);
        fprintf(listing, "in %s:%d: %s\n", basename(file), line, reason);
        fclose(listing);
    }
    _skip(file, line);
    abort();
}

int make_scratch(void **state)
{
    text_copy(directory, sizeof directory, "/tmp/prony-test-XXXXXX");
    return mkdtemp(directory) ? 0 : -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    return remove(path);
}

int remove_scratch(void **state)
{
    sysroot_choose("");
    return nftw(directory, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}

const char *scratch(void)
{
    return directory;
}

const char *scratch_path(const char *name)
{
    static char paths[8][PATH_SIZE];
    static size_t next;
    char *path = paths[next++ % 8];
    text_format(path, PATH_SIZE, "%s/%s", directory, name);
    return path;
}

void put_file(const char *name, const char *format, ...)
{
    char path[PATH_SIZE];
    text_copy(path, sizeof path, scratch_path(name));
    for (char *slash = path + strlen(directory); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0755);
    }

    FILE *file = fopen(path, "w");
    require(file);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(file, format, arguments);
    va_end(arguments);
    fclose(file);
}

#define SEED 0x9e3779b97f4a7c15

static uint64_t random_state = SEED;

uint64_t next_random(void)
{
    random_state ^= random_state << 13;
    random_state ^= random_state >> 7;
    return random_state ^= random_state << 17;
}

int reseed(void **state)
{
    random_state = SEED;
    return 0;
}

bool under_sanitizer(void)
{
    const char *sanitizers = getenv("PRONY_SANITIZE");
    return sanitizers && *sanitizers;
}
