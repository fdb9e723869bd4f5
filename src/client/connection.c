#include "client/connection.h"

#include "base/text.h"
#include "board/board.h"
#include "board/directory.h"
#include "sampler/sampler.h"

#include <fnmatch.h>

const struct prony_meter *connection_next_meter(const struct connection *connection,
                                                size_t *position)
{
    size_t count = board_meter_count(connection->board);
    if (*position < count)
        return prony_board_meter(connection->board, (*position)++);

    const struct prony_meter *meter = NULL;
    while (connection->sampler && connection->shared &&
           (meter = prony_board_meter(connection->shared, (*position)++ - count)) &&
           meter->record.scope != SCOPE_APP)
        continue;
    return meter;
}

static const struct prony_meter *first_match(const struct connection *connection, const char *glob,
                                             bool must_live)
{
    const struct prony_meter *meter;
    for (size_t at = 0; (meter = connection_next_meter(connection, &at));)
        if (!(must_live && meter_staleness(meter, 0)) && fnmatch(glob, meter->record.name, 0) == 0)
            break;
    return meter;
}

bool connection_has_match(const struct connection *connection, const char *glob)
{
    return first_match(connection, glob, true) != NULL;
}

bool connection_sees_daemon(const struct connection *connection)
{
    const struct prony_meter *meter;
    for (size_t i = 0; connection->shared && (meter = prony_board_meter(connection->shared, i));
         i++)
        if (meter->record.scope != SCOPE_APP && !meter_staleness(meter, 0))
            return true;
    return false;
}

static bool daemon_serves(const struct connection *connection,
                          const struct connection_options *options)
{
    const struct source_options *sources = &options->sources;
    if ((sources->events && *sources->events) || model_is_chosen(&sources->model))
        return false;
    for (const char *const *glob = sources->globs; !options->any_of_globs && glob && *glob; glob++)
        if (!starts_with(*glob, "app.") && !connection_has_match(connection, *glob))
            return false;

    const struct prony_meter *meter;
    for (size_t i = 0; (meter = prony_board_meter(connection->board, i)); i++)
        if (meter->record.scope != SCOPE_APP && meter_is_alive(meter) &&
            matches_globs(options->any_of_globs, meter->record.name) &&
            (!options->interval_ns || meter->period_ns <= options->interval_ns))
            return true;
    return false;
}

/* Neither a daemon that has yet to start nor one that is closed to us is an error. */
static int open_shared_board(struct connection *connection)
{
    int status = prony_board_open(connection->directory, &connection->shared);
    return board_named(connection->directory) && status != -ENOENT && status != -EACCES ? status
                                                                                        : 0;
}

int connection_open_machine(struct connection *connection)
{
    if (connection->machine &&
        (connection->sampler || connection->machine != &connection->own_machine))
        return 0;
    machine_close(&connection->own_machine);
    connection->own_machine = (struct machine){0};
    connection->machine = &connection->own_machine;
    return machine_open(&connection->own_machine);
}

static int open_sampler(struct connection *connection, const struct connection_options *given)
{
    int status = connection_open_machine(connection);
    if (status < 0)
        return status;

    int64_t default_ns = given->default_interval_ns ? given->default_interval_ns : DEFAULT_INTERVAL;
    struct sampler_options options = {
        .interval_ns = given->interval_ns ? given->interval_ns : default_ns,
        .sources = given->sources,
        .after_frame = given->after_frame,
        .after_frame_argument = given->after_frame_argument,
    };
    if ((status = sampler_open(connection->machine, &options, &connection->sampler)) == 0)
        connection->board = sampler_board(connection->sampler);
    return status;
}

int connection_open(struct connection *connection, const struct connection_options *options)
{
    *connection = (struct connection){.machine = options->machine, .directory = options->directory};
    int status = options->mode == PREFER_DAEMON ? open_shared_board(connection) : 0;
    if ((connection->board = connection->shared) && daemon_serves(connection, options))
        return 0;
    if (status < 0 || (status = open_sampler(connection, options)) < 0)
        connection_close(connection);
    return status;
}

void connection_close(struct connection *connection)
{
    sampler_close(connection->sampler);
    prony_board_close(connection->shared);
    machine_close(&connection->own_machine);
    *connection = (struct connection){0};
}

int connection_start(struct connection *connection)
{
    return connection->sampler ? sampler_start(connection->sampler) : 0;
}

void connection_stop(struct connection *connection)
{
    if (connection->sampler)
        sampler_stop(connection->sampler);
}

void connection_sample_now(struct connection *connection)
{
    if (connection->sampler)
        sampler_sample_now(connection->sampler);
}

int connection_refresh(struct connection *connection)
{
    return connection->shared ? prony_board_refresh(connection->shared)
                              : prony_board_open(connection->directory, &connection->shared) == 0;
}

static const char *state_of_shared(const struct prony_meter *meter)
{
    return meter_is_alive(meter) ? "on the board, but has no value now"
                                 : "stale: its writer has stopped";
}

struct explanation connection_explain(const struct connection *connection, const char *name)
{
    struct explanation why = {"the daemon publishes no such meter to you ('prony info' says why)"};
    const struct prony_meter *meter = prony_board_find(connection->board, name);
    if (connection->sampler)
        sampler_explain(connection->sampler, name, why.text, sizeof why.text);
    else if (meter)
        text_format(why.text, sizeof why.text, "it is %s", state_of_shared(meter));
    return why;
}

struct explanation connection_explain_glob(const struct connection *connection, const char *glob)
{
    struct explanation why;
    const struct prony_meter *meter = first_match(connection, glob, false);
    const char *name = meter ? meter->record.name : glob;
    if (meter && (!connection->sampler || meter->record.scope == SCOPE_APP))
        text_format(why.text, sizeof why.text, "%s is %s", name, state_of_shared(meter));
    else
        text_format(why.text, sizeof why.text, "%s: %s", name,
                    connection_explain(connection, name).text);
    return why;
}
