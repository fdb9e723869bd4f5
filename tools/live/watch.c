#include "live/watch.h"

#include "base/text.h"
#include "board/directory.h"
#include "board/meter.h"
#include "output/notice.h"

#include <fnmatch.h>
#include <stdio.h>

static bool has_match(const struct prony_board *board, const char *glob, bool apps_only)
{
    const struct prony_meter *meter;
    for (size_t i = 0; board && (meter = prony_board_meter(board, i)); i++)
        if (!meter_staleness(meter, 0) && (!apps_only || meter->record.scope == SCOPE_APP) &&
            fnmatch(glob, meter->record.name, 0) == 0)
            return true;
    return false;
}

static bool daemon_serves(const struct prony_board *board, const struct watch_request *request)
{
    const struct source_options *sources = &request->sources;
    if ((sources->events && *sources->events) || sources->watts.full > 0)
        return false;
    for (const char *const *glob = sources->globs; glob && *glob; glob++)
        if (!starts_with(*glob, "app.") && !has_match(board, *glob, false))
            return false;

    const struct prony_meter *meter;
    for (size_t i = 0; (meter = prony_board_meter(board, i)); i++) {
        struct prony_reading reading;
        prony_meter_read(meter, &reading);
        if (meter->record.scope != SCOPE_APP && !(reading.flags & PRONY_STALE) &&
            (!request->interval_ns || meter->period_ns <= request->interval_ns))
            return true;
    }
    return false;
}

static int open_shared(struct prony_board **board)
{
    int status = prony_board_open(NULL, board);
    /* Neither a daemon that has yet to start nor one that is closed to us is a fault. */
    if (status < 0)
        return board_named(NULL) && status != -ENOENT && status != -EACCES ? status : 0;

    const char *problem;
    for (size_t i = 0; board_named(NULL) && (problem = prony_board_problem(*board, i)); i++)
        notice("left out %s", problem);
    return 0;
}

static int start_sampler(struct watch *watch, const struct watch_request *request)
{
    int64_t default_ns = request->own_interval_ns ? request->own_interval_ns : DEFAULT_INTERVAL;
    struct sampler_options options = {
        .interval_ns = request->interval_ns ? request->interval_ns : default_ns,
        .sources = request->sources,
    };
    int status;
    if ((status = machine_open(&watch->machine)) < 0 ||
        (status = sampler_open(&watch->machine, &options, &watch->sampler)) < 0)
        return status;
    watch->board = sampler_board(watch->sampler);
    return sampler_start(watch->sampler);
}

int watch_open(struct watch *watch, const struct watch_request *request)
{
    *watch = (struct watch){0};
    int status = open_shared(&watch->apps);
    if (status == 0 && watch->apps && daemon_serves(watch->apps, request)) {
        *watch = (struct watch){.board = watch->apps};
        return 0;
    }
    if (status < 0 || (status = start_sampler(watch, request)) < 0)
        watch_close(watch);
    return status;
}

int watch_refresh(struct watch *watch)
{
    struct prony_board *shared = watch->sampler ? watch->apps : watch->board;
    return shared ? prony_board_refresh(shared) : prony_board_open(NULL, &watch->apps) == 0;
}

bool watch_has_match(const struct watch *watch, const char *glob)
{
    return has_match(watch->board, glob, false) || has_match(watch->apps, glob, true);
}

void watch_close(struct watch *watch)
{
    if (watch->sampler)
        sampler_close(watch->sampler);
    else
        prony_board_close(watch->board);
    prony_board_close(watch->apps);
    machine_close(&watch->machine);
    *watch = (struct watch){0};
}
