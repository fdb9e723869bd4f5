/* The files that a comparison is reported to: the usual report, and any exports. */
#pragma once

#include "compare/comparison.h"
#include "output/output.h"

enum report_kind { REPORT_MAIN, REPORT_JSON, REPORT_CSV, REPORT_MARKDOWN, REPORT_KINDS };

struct report_files {
    const char *paths[REPORT_KINDS]; /* NULL for no export, and for a report on standard output */
    bool is_main_json;
    struct output outputs[REPORT_KINDS];
};

/* Fails if a report would overwrite another, or `path`, which may be NULL and is `what`. */
int report_files_check(const struct report_files *files, const char *path, const char *what);

/* An export to standard output takes the place of the usual report. */
int report_files_open(struct report_files *files);

/* Writes all that it can, and closes them. Prints each failure, and returns false after any. */
bool report_files_write(struct report_files *files, const struct comparison *comparison);

/* Leaves the files as they were found. */
void report_files_abandon(struct report_files *files);
