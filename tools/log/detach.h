/* Daemonises the process, but still reports a failure to start in the foreground. */
#pragma once

/* Returns only in a new process, in a session of its own, with a descriptor for detach_finish().
 * The old one waits: it prints the new one's id and exits with 0 once that has been called, and
 * exits with 1 if the new one ends first. There must be no other threads. */
int detach_begin(void);

/* Redirects standard input and output to /dev/null, and standard error too if it is a pipe. */
void detach_finish(int fd);
