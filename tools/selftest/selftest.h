/* Checks this machine's sources against each other. docs/selftest.md explains the tolerances. */
#pragma once

#include "selftest/report.h"

/* `names` is NULL-terminated. */
int check_part_names(char *const *names);

/* Runs the parts that are named, or all for none, and reports on `stream`. */
int run_selftest(struct selftest *test, char *const *names, FILE *stream);
