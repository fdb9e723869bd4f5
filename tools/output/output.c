#include "output/output.h"

#include "base/error.h"
#include "base/file.h"
#include "util/alloc.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

void output_reserve_streams(void)
{
    int fd;
    while ((fd = open("/", O_PATH | O_CLOEXEC)) >= 0 && fd <= STDERR_FILENO)
        continue;
    file_close(&fd);
}

static bool is_file_of(FILE *stream, const char *path)
{
    struct stat ours, named;
    return fstat(fileno(stream), &ours) == 0 && S_ISREG(ours.st_mode) && stat(path, &named) == 0 &&
           ours.st_dev == named.st_dev && ours.st_ino == named.st_ino;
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

    bool existed = access(path, F_OK) == 0;
    int fd = open(path, O_WRONLY | O_CREAT | O_CLOEXEC | O_NOCTTY, 0666);
    if (fd < 0)
        return fail_errno("cannot write %s", path);
    *output = (struct output){must(fdopen(fd, "w")), path, .is_file = true, .created = !existed};
    return 0;
}

FILE *output_begin(struct output *output)
{
    signal(SIGXFSZ, SIG_IGN);
    /* Pipes and devices refuse this, and need none. */
    if (output->is_file && ftruncate(fileno(output->stream), 0) < 0)
        errno = 0;
    return output->stream;
}

int output_close(struct output *output)
{
    bool failed = fflush(output->stream) != 0 || ferror(output->stream);
    int code = negative_errno();
    if (output->is_file && fclose(output->stream) != 0 && !failed) {
        failed = true;
        code = negative_errno();
    }
    if (failed && output->created)
        unlink(output->name);
    return failed ? as_failure(error_set_system(code, "cannot write %s", output->name)) : 0;
}

void output_abandon(struct output *output)
{
    if (output->is_file)
        fclose(output->stream);
    if (output->created)
        unlink(output->name);
}
