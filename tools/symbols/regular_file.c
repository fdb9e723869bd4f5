#include "symbols/regular_file.h"

#include "base/file.h"
#include "base/text.h"

#include <fcntl.h>

int regular_file_open(const char *path, struct stat *status)
{
    int handle = open(path, O_PATH | O_CLOEXEC);
    bool is_regular = handle >= 0 && fstat(handle, status) == 0 && S_ISREG(status->st_mode);
    int fd = is_regular ? path_descriptor_open(handle) : -1;
    file_close(&handle);
    return fd;
}

/* Without O_NONBLOCK, the file's owner could keep us waiting with a lease. */
int path_descriptor_open(int handle)
{
    char path[64];
    text_format(path, sizeof path, "/proc/self/fd/%d", handle);
    return open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}
