/* Opens files at paths that another user may control, where a FIFO would block for ever and a
 * device might act on being opened. */
#pragma once

#include <sys/stat.h>

/* Opens for reading, or gives -1. Fills in the status of the very file that was opened. */
int regular_file_open(const char *path, struct stat *status);

/* Opens for reading the file of an O_PATH descriptor, once it has been checked. Sets errno. */
int path_descriptor_open(int handle);
