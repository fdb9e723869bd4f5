/* Sets up LD_PRELOAD and the shared table for the processes of a command. */
#pragma once

#include "openmp/shared_table.h"

struct preload {
    struct shared_table *table;
    int table_fd, library_fd;
};

/* Sets the environment that the command will inherit. Close it even after a failure. */
int preload_open(struct preload *preload);
void preload_close(struct preload *preload);

/* Why nothing can be preloaded into this program, to be freed; or NULL. */
char *preload_obstacle(const char *program);
