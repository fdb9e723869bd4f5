#include "fuzz.h"

#include "base/file.h"
#include "base/sysroot.h"
#include "base/text.h"
#include "util/alloc.h"

#include <fcntl.h>
#include <ftw.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char directory[] = "/dev/shm/prony-fuzz-XXXXXX";

void report_broken(const char *condition, const char *file, int line)
{
    fprintf(stderr, "%s:%d: %s is false; the last error: %s\n", file, line, condition,
            error_text());
    abort();
}

static int remove_within(const char *path, const struct stat *status, int type, struct FTW *walk)
{
    return walk->level > 0 ? remove(path) : 0;
}

static void remove_directory(void)
{
    rmdir(fresh_directory());
}

const char *fresh_directory(void)
{
    if (ends_with(directory, "XXXXXX"))
        insist(mkdtemp(directory) && atexit(remove_directory) == 0);
    insist(nftw(directory, remove_within, 16, FTW_DEPTH | FTW_PHYS) == 0);
    return directory;
}

const char *plant(const char *name, const void *data, size_t size)
{
    static char path[PATH_SIZE];
    text_format(path, sizeof path, "%s/%s", directory, name);
    for (char *slash = path + strlen(directory); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0755);
    }

    int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
    if (fd >= 0) {
        insist(file_write_all(fd, data, size) == 0);
        /* Prony waits a moment for a file that has just been written. */
        futimens(fd, (const struct timespec[2]){{1}, {1}});
        close(fd);
    }
    return path;
}

char *text_of(const uint8_t *data, size_t size)
{
    return memcpy(must(calloc(1, size + 1)), data, size);
}

FILE *nowhere(void)
{
    static FILE *stream;
    return stream ? stream : (stream = must(fopen("/dev/null", "w")));
}

void insist_on_json(json_t *document)
{
    insist(document && json_dumpf(document, nowhere(), 0) == 0);
    json_decref(document);
}

bool succeeds(int status)
{
    insist(status >= 0 || *error_text());
    error_set("%s", "");
    return status >= 0;
}
