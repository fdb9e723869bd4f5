#include "base/text.h"
#include "get/snapshot.h"
#include "live/connect.h"
#include "machine/cgroup.h"
#include "output/table.h"
#include "sampling_options.h"

/* Long enough for two turns of each probe. */
#define DEFAULT_SPAN (300 * MILLISECOND)

static struct {
    bool json;
    int64_t interval_ns;
    struct sampling_options sampling;
} given;

static const struct command_option options[] = {
    {"interval", 'i', "TIME", "average over this long (default 300ms)",
     .duration_ns = &given.interval_ns},
    SAMPLING_OPTIONS(given.sampling),
    JSON_OPTION(given.json),
    {0},
};

static bool has_match(const struct figures *figures, const char *glob)
{
    for (size_t i = 0; i < figures->count; i++)
        if (matches_globs((const char *[]){glob, NULL}, figures->items[i].record.name))
            return true;
    return false;
}

/* A daemon cannot publish the throttling of its readers' cgroups. */
static void add_own_quota(const char *const *globs, int64_t span_ns, struct figures *figures)
{
    static const char *const quota_meters[] = {"cgroup.*", NULL};
    struct cgroup group;
    if (!matches_globs(globs, "cgroup.throttled_s") || has_match(figures, *quota_meters) ||
        cgroup_of_process(0, "cpu", &group) < 0 || cgroup_find_quota(&group) == 0)
        return;

    struct connection own;
    struct connection_options request = {OWN_SAMPLER, .sources.globs = quota_meters};
    if (connection_open(&own, &request) == 0 && connection_start(&own) == 0)
        take_snapshot(&own, globs, span_ns, figures);
    connection_close(&own);
}

static int run_get(char **operands)
{
    const char *const *globs = (const char *const *)operands;
    struct connection_options request = {
        .interval_ns = given.interval_ns,
        .sources = {.globs = globs, .is_brief = true, .probe_idle_cpus = true},
    };
    if (read_sampling_options(&given.sampling, &request.sources))
        return EXIT_USAGE;
    if (given.interval_ns && check_interval(given.interval_ns) < 0)
        return usage_error("--interval: %s", error_text());

    struct connection connection;
    struct figures figures = {0};
    if (connect_and_report(&connection, &request) < 0)
        return failure();
    int64_t span_ns = given.interval_ns ? given.interval_ns : DEFAULT_SPAN;
    take_snapshot(&connection, globs, span_ns, &figures);
    if (!connection.sampler)
        add_own_quota(globs, span_ns, &figures);
    if (given.json)
        json_print(stdout, figures_to_json(&figures));
    else
        figures_print(stdout, &figures);
    for (const char *const *glob = globs; *glob; glob++)
        if (!has_match(&figures, *glob))
            notice("%s", connection_explain_glob(&connection, *glob).text);
    if (figures.count == 0 && !*globs)
        notice("no meter has a value; 'prony info' says why");

    int status = figures.count > 0 || !*globs ? EXIT_SUCCESS : EXIT_FAILURE;
    figures_free(&figures);
    connection_close(&connection);
    return status;
}

const struct command get_command = {
    .name = "get",
    .summary = "print meters once",
    .usage = "[OPTION...] [GLOB...]",
    .details = "Reads a running daemon's board, at once if the interval is 2s or less; or else "
               "samples for the interval. Counters are "
               "totals since sampling began. Fails if globs are given and none has a value.",
    .example = "prony get 'cpu*.clock_mhz' 'system.*'",
    .options = options,
    .run = run_get,
};
