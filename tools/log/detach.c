#include "log/detach.h"

#include "base/error.h"
#include "base/file.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

int detach_begin(void)
{
    int ends[2];
    pid_t pid = pipe2(ends, O_CLOEXEC) < 0 ? -1 : fork();
    if (pid < 0)
        return fail_errno("cannot detach");
    if (pid == 0) {
        close(ends[0]);
        setsid();
        return ends[1];
    }

    char started;
    close(ends[1]);
    if (TEMP_FAILURE_RETRY(read(ends[0], &started, 1)) != 1)
        exit(EXIT_FAILURE);
    printf("%d\n", (int)pid);
    exit(EXIT_SUCCESS);
}

void detach_finish(int fd)
{
    /* Whoever reads a pipe would wait for us to end. */
    struct stat errors;
    bool is_piped = fstat(STDERR_FILENO, &errors) == 0 &&
                    (S_ISFIFO(errors.st_mode) || S_ISSOCK(errors.st_mode));
    int null = open("/dev/null", O_RDWR);
    for (int own = STDIN_FILENO; null >= 0 && own <= (is_piped ? STDERR_FILENO : STDOUT_FILENO);
         own++)
        dup2(null, own);
    if (null > STDERR_FILENO)
        close(null);
    file_write_all(fd, "", 1);
    close(fd);
}
