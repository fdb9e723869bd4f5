#include "region/handover.h"

#include "base/file.h"
#include "base/text.h"
#include "region/results.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The path goes through /proc/PID, and a program that outlives `stat` may find another's there. */
static int open_sink(void)
{
    char target[64] = "";
    const char *path = secure_getenv(HANDOVER_VARIABLE);
    if (!path || readlink(path, target, sizeof target - 1) < 0 ||
        !starts_with(target, "/memfd:" HANDOVER_FILE " "))
        return -1;
    return open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
}

void hand_over_regions(void)
{
    int fd = open_sink();
    json_t *results = fd >= 0 ? results_now() : NULL;
    char *line = results_are_empty(results) ? NULL : json_dumps(results, JSON_COMPACT);
    if (line) { /* in one write, which other processes' cannot cut into */
        size_t length = strlen(line);
        line[length] = '\n';
        file_write_all(fd, line, length + 1);
    }
    free(line);
    json_decref(results);
    file_close(&fd);
}
