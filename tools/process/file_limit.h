#pragma once

/* A descriptor for each event on each CPU soon passes the usual soft limit of 1,024. A command
 * that we run gets the original back; restoring is safe between fork and exec. */
void raise_file_limit(void);
void restore_file_limit(void);
