#include "region/handover.h"

#include "base/file.h"
#include "base/memfd.h"
#include "region/results.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

void results_send_to_stat(void)
{
    int fd = memfd_open_offered(HANDOVER_VARIABLE, HANDOVER_FILE, O_WRONLY | O_APPEND);
    json_t *results = fd >= 0 ? results_snapshot() : NULL;
    char *line = results_are_empty(results) ? NULL : json_dumps(results, JSON_COMPACT);
    if (line) { /* a single write, so that processes' lines do not interleave */
        size_t length = strlen(line);
        line[length] = '\n';
        file_write_all(fd, line, length + 1);
    }
    free(line);
    json_decref(results);
    file_close(&fd);
}
