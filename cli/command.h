/* A command is one file with one constant descriptor, listed in commands.c. */
#pragma once

#include "output/notice.h"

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

/* Exactly one of the pointers is set, and says how the value is read. docs/commands.md has the
 * rules for names and letters. */
struct command_option {
    const char *name; /* NULL ends a list */
    char letter;
    const char *value; /* its name in the help; NULL for a flag; choices as "a|b" */
    const char *help;

    bool *flag;
    const char **text;
    struct text_list *texts;
    int64_t *duration_ns; /* more than 0 */
    uint64_t *count;      /* more than 0 */
    double *percent;

    uint64_t most;     /* the maximum count; 0 for no limit */
    int extra_words;   /* that follow the value, and join it in `texts` */
    char other_letter; /* an alias, for compatibility with another tool */
};

#define JSON_OPTION(wanted)                                                                        \
    {                                                                                              \
        "json", 0, NULL, "report in JSON", .flag = &(wanted)                                       \
    }

/* Common options that a command can omit. */
enum { NO_BOARD = 1, NO_SYSROOT = 2 };

struct command {
    const char *name;
    const char *summary;
    const char *usage;   /* after "prony NAME"; a line for each form */
    const char *details; /* may be NULL */
    const char *example;
    const struct command_option *options; /* besides --board, --sysroot and --help; may be NULL */
    unsigned omits;                       /* NO_BOARD and NO_SYSROOT */
    bool wraps;                           /* options end at the first operand, which is a command */
    char ***after_dashes;                 /* if set, takes the words after -- from the operands */

    /* Returns the exit status. `operands` is NULL-terminated. */
    int (*run)(char **operands);
};

/* Every command, in the order of the help, where a heading starts a group. NULL ends the list. */
extern const struct listed_command {
    const struct command *command;
    const char *heading;
} commands[];

/* NULL where there is none. */
const struct command *command_named(const char *name);

/* Reads the options and runs the command. argv[0] is its name. */
int command_main(const struct command *command, char **argv);

/* These print a message and return the exit status. failure() prints the library's last error. */
int usage_error(const char *format, ...) PRINTF_LIKE(1, 2);
int unexpected_operand(const char *word);
int failure(void);

/* Says why `argv` could not be run, if `exec_error` is an errno. */
void notice_if_not_run(char *const *argv, int exec_error);
