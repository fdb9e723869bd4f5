/* A command is one file with one constant descriptor, listed in main.c. */
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

enum { EXIT_USAGE = 2, MAX_REPEATS = 64 };

/* An option that may be given several times; NULL-terminated. */
struct text_list {
    const char *items[MAX_REPEATS + 1];
    size_t count;
};

/* Exactly one of the pointers is set, and says how the value is read. */
struct command_option {
    const char *name; /* NULL ends a list */
    char letter;
    const char *value; /* its name in the help; NULL for a flag */
    const char *help;

    bool *flag;
    const char **text;
    struct text_list *texts;
    int64_t *duration_ns; /* more than 0 */
    uint64_t *count;      /* more than 0 */
    double *percent;
};

struct command {
    const char *name;
    const char *summary;
    const char *usage;   /* after "prony NAME"; a line for each form */
    const char *details; /* may be NULL */
    const char *example;
    const struct command_option *options; /* besides --sysroot, --board and --help */
    bool wraps;                           /* options end at the first operand, which is a command */

    /* `operands` is NULL-terminated, and `after_dashes` points into it where -- stood, or is NULL.
     * Gives the exit status. */
    int (*run)(char **operands, char **after_dashes);
};

/* Reads the options and runs the command. argv[0] is its name. */
int command_main(const struct command *command, char **argv);

/* These print a message and give the exit status. The second prints the library's last error. */
int usage_error(const char *format, ...) PRINTF_LIKE(1, 2);
int failure(void);
