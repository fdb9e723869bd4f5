#include "output/output.h"

#include "base/atomic_file.h"
#include "base/file.h"
#include "base/text.h"
#include "util/alloc.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

void output_reserve_streams(void)
{
    int fd;
    while ((fd = open("/", O_PATH | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO)
        continue;
    file_close(&fd);
}

bool same_file(const char *one, const char *other)
{
    struct stat a, b;
    return one && other &&
           (strcmp(one, other) == 0 || (stat(one, &a) == 0 && stat(other, &b) == 0 &&
                                        a.st_dev == b.st_dev && a.st_ino == b.st_ino));
}

static bool is_file_of(FILE *stream, const char *path)
{
    struct stat ours, named;
    return fstat(fileno(stream), &ours) == 0 && S_ISREG(ours.st_mode) && stat(path, &named) == 0 &&
           ours.st_dev == named.st_dev && ours.st_ino == named.st_ino;
}

/* Whoever passed us a descriptor reads through it, and would not see a renamed file. */
static bool is_replaceable(const char *path)
{
    struct stat status;
    return !starts_with(path, "/dev/std") && !starts_with(path, "/dev/fd/") &&
           !starts_with(path, "/proc/") && (stat(path, &status) < 0 || S_ISREG(status.st_mode));
}

int output_open(struct output *output, const char *path, FILE *otherwise)
{
    if (!path || strcmp(path, "-") == 0) {
        FILE *stream = path ? stdout : otherwise;
        *output = (struct output){stream, stream == stdout ? "standard output" : "standard error"};
        return 0;
    }

    if (is_file_of(stdout, path) || is_file_of(stderr, path)) {
        *output = (struct output){is_file_of(stdout, path) ? stdout : stderr, path};
        return 0;
    }

    bool is_replaced = is_replaceable(path);
    int status = is_replaced ? atomic_file_check(path) : 0;
    if (status < 0)
        return status;
    int fd = is_replaced ? memfd_create("prony-output", MFD_CLOEXEC)
                         : open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
    if (fd < 0)
        return fail_errno("cannot write %s", path);
    *output = (struct output){must(fdopen(fd, "w")), path, is_replaced};
    return 0;
}

static bool owns_stream(const struct output *output)
{
    return output->stream != stdout && output->stream != stderr;
}

FILE *output_begin(struct output *output)
{
    signal(SIGXFSZ, SIG_IGN);
    /* Pipes and devices refuse this, and need none. */
    if (owns_stream(output) && ftruncate(fileno(output->stream), 0) < 0)
        errno = 0;
    return output->stream;
}

static int replace_file(const struct output *output)
{
    int fd = fileno(output->stream);
    size_t size = (size_t)lseek(fd, 0, SEEK_END);
    void *data = mmap(NULL, size + 1, PROT_READ, MAP_SHARED, fd, 0); /* a length of 0 is refused */
    if (data == MAP_FAILED)
        return fail_errno("cannot write %s", output->name);
    int status = atomic_file_write(output->name, data, size, ATOMIC_FILL_EMPTY);
    munmap(data, size + 1);
    return status;
}

int output_close(struct output *output)
{
    int status = 0;
    if (fflush(output->stream) != 0 || ferror(output->stream))
        status = fail_errno("cannot write %s", output->name);
    else if (output->is_replaced)
        status = replace_file(output);
    if (owns_stream(output) && fclose(output->stream) != 0 && status == 0)
        status = fail_errno("cannot write %s", output->name);
    return status;
}

void output_abandon(struct output *output)
{
    if (owns_stream(output))
        fclose(output->stream);
}
