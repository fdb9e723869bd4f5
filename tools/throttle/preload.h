/* Gets our library into the processes of a command, and gives them a roster. */
#pragma once

#include "throttle/roster.h"

struct preload {
    struct roster *roster;
    int roster_fd, library_fd;
};

/* Sets the environment that the command will inherit. Close it even after a failure. */
int preload_open(struct preload *preload, double max_slowdown, bool thread_locals);
void preload_close(struct preload *preload);

/* Why nothing can be preloaded into this program, to be freed; or NULL. */
char *preload_obstacle(const char *program);
