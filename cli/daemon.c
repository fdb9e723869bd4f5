#include "daemon/daemon.h"
#include "board/board.h"
#include "live/connect.h"
#include "output/format.h"
#include "sampling_options.h"

static struct {
    bool is_public;
    int64_t interval_ns;
    struct sampling_options sampling;
} given = {.interval_ns = DEFAULT_INTERVAL};

static const struct command_option options[] = {
    {"interval", 'i', "TIME", "sampling interval (default 100ms)",
     .duration_ns = &given.interval_ns},
    {"public", 0, NULL, "also publish one-second averages that all users can read",
     .flag = &given.is_public},
    SAMPLING_OPTIONS(given.sampling),
    {0},
};

static void print_startup_notice(const struct daemon *daemon)
{
    if (daemon->access == ACCESS_GROUP_MISSING)
        notice("there is no group '" DAEMON_GROUP "'; to share the meters, run "
               "'groupadd --system " DAEMON_GROUP "' and restart");
    notice("publishing %zu meters every %s in %s, for %s%s",
           board_meter_count(sampler_board(daemon->sampler)),
           format_value(seconds_of(given.interval_ns), "s").text, daemon->directory,
           daemon->access == ACCESS_GROUP ? "the group " DAEMON_GROUP : "this user",
           given.is_public ? ", and averages for everyone" : " alone");
}

static int run_daemon(char **operands)
{
    struct daemon_request request = {
        .interval_ns = given.interval_ns,
        .sources = {.globs = (const char *const *)operands},
        .is_public = given.is_public,
    };
    if (read_sampling_options(&given.sampling, &request.sources))
        return EXIT_USAGE;
    if (check_interval(given.interval_ns) < 0)
        return usage_error("--interval: %s", error_text());

    struct daemon daemon;
    signal(SIGPIPE, SIG_IGN);
    if (daemon_start(&daemon, &request) < 0)
        return failure();
    struct connection own = {.board = sampler_board(daemon.sampler), .sampler = daemon.sampler};
    warn_of_unmatched_globs(&own, request.sources.globs);
    print_startup_notice(&daemon);
    int exit_code = daemon_serve(&daemon) < 0 ? failure() : EXIT_SUCCESS;
    daemon_stop(&daemon);
    return exit_code;
}

const struct command daemon_command = {
    .name = "daemon",
    .summary = "sample continuously and publish meters to other processes",
    .usage = "[OPTION...] [GLOB...]",
    .details = "Runs in the foreground until it is interrupted. As root, it publishes to the board "
               "in /run/prony, which members of the group 'prony' can read. Any other user's board "
               "is private. GLOBs select the meters.",
    .example = "sudo prony daemon --public",
    .options = options,
    .run = run_daemon,
};
