/* Finds a process's perf map in its own mount and PID namespaces, and decides whether to trust it.
 * Anyone can write to /tmp, so a file of that name need not be the process's. */
#pragma once

#include <stdint.h>
#include <sys/types.h>

struct jit_map_file {
    int directory_fd; /* the process's /tmp, which this keeps readable after its container ends */
    char name[32];
    uid_t user;
    time_t oldest; /* an older file was left by an earlier process with the same id */
    char *refusal; /* why the last open ignored a file that exists, or NULL; to be freed */
};

/* `living` is `pid`, or stands in for it if it has exited. The process had started by `start_ns`,
 * on the monotonic clock. */
void jit_map_file_locate(struct jit_map_file *file, pid_t pid, pid_t living, int64_t start_ns);

/* Returns a descriptor of the file as it is now, or -1. */
int jit_map_file_open(struct jit_map_file *file);

void jit_map_file_close(struct jit_map_file *file);
