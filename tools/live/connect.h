/* A connection for a command, which tells the user what it lacks. */
#pragma once

#include "client/connection.h"

/* Opens and starts it. Names on standard error the damaged sections of a board that the user named.
 */
int connect_and_report(struct connection *connection, const struct connection_options *options);

/* Says on standard error why each glob has no meter. Applications may yet bring theirs. */
void warn_of_unmatched_globs(const struct connection *connection, const char *const *globs);
