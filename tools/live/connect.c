#include "live/connect.h"

#include "base/text.h"
#include "board/directory.h"
#include "output/notice.h"

int connect_and_report(struct connection *connection, const struct connection_options *options)
{
    int status = connection_open(connection, options);
    const struct prony_board *named = board_named(NULL) ? connection->shared : NULL;
    for (size_t i = 0; named && prony_board_problem(named, i); i++)
        notice("left out %s", prony_board_problem(named, i));
    if (status == 0 && (status = connection_start(connection)) < 0)
        connection_close(connection);
    return status;
}

void warn_of_unmatched_globs(const struct connection *connection, const char *const *globs)
{
    for (; globs && *globs; globs++)
        if (!starts_with(*globs, "app.") && !connection_has_match(connection, *globs))
            notice("%s", connection_explain_glob(connection, *globs).text);
}
