#include "sampling_options.h"
#include "serve/server.h"

static struct {
    const char *listen;
    uint64_t max_cgroups;
    struct sampling_options sampling;
} given = {.listen = DEFAULT_ADDRESS, .max_cgroups = 2000};

static const struct command_option options[] = {
    {"listen", 0, "ADDRESS",
     "listen on this address (default " DEFAULT_ADDRESS "); port 0 picks a free port",
     .text = &given.listen},
    {"max-cgroups", 0, "N",
     "export at most N cgroups; the rest count in their parents (default 2000)",
     .count = &given.max_cgroups, .most = MAX_CGROUPS},
    SAMPLING_OPTIONS(given.sampling),
    {0},
};

static int run_serve(char **operands)
{
    struct source_options sources = {.globs = (const char *const *)operands};
    union address address;
    if (parse_address(given.listen, &address) < 0)
        return usage_error("--listen: %s", error_text());
    if (read_sampling_options(&given.sampling, &sources))
        return EXIT_USAGE;
#ifdef HAVE_MICROHTTPD
    return serve(address, &sources, given.max_cgroups) < 0 ? failure() : EXIT_SUCCESS;
#else
    notice("this Prony was built without libmicrohttpd (libmicrohttpd-dev)");
    return EXIT_FAILURE;
#endif
}

const struct command serve_command = {
    .name = "serve",
    .summary = "serve Prometheus metrics and live charts over HTTP",
    .usage = "[OPTION...] [GLOB...]",
    .details = "Serves metrics at /metrics and charts at /. Uses the daemon if one is running, and "
               "otherwise samples the machine itself. There is no authentication, so every value "
               "covers at least one second, to limit power side channels. CPU time, energy, "
               "waiting, throttling and memory are also exported by cgroup; if globs are given, "
               "only if one is '" SERVICES_GLOB "'.",
    .example = "prony serve --listen 127.0.0.1:9000 'system.*' 'package*'",
    .options = options,
    .run = run_serve,
};
