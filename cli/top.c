#include "top/top.h"
#include "sampling_options.h"

static int64_t interval_ns = SECOND;

static const struct command_option options[] = {
    {"interval", 'i', "TIME", "time between updates (default 1s)", .duration_ns = &interval_ns},
    {0},
};

static int run_top(char **operands)
{
    const struct sampling_options defaults = {0}; /* `sources` will point into it */
    struct source_options sources = {.probe_idle_cpus = true};
    if (*operands)
        return unexpected_operand(*operands);
    if (interval_ns < TOP_MIN_INTERVAL || interval_ns > TOP_MAX_INTERVAL)
        return usage_error("--interval: it must be between 100ms and 60s");
    if (read_sampling_options(&defaults, &sources))
        return EXIT_USAGE;
#ifdef HAVE_NCURSES
    return run_top_screen(&sources, interval_ns) < 0 ? failure() : EXIT_SUCCESS;
#else
    notice("this Prony was built without ncurses (libncurses-dev)");
    return EXIT_FAILURE;
#endif
}

const struct command top_command = {
    .name = "top",
    .summary = "monitor CPUs, services and processes in the terminal",
    .usage = "[OPTION...]",
    .details = "Uses the daemon if one is running, and otherwise samples the machine itself. Keys: "
               "v changes the view, c and p show services and processes, m selects the meter for "
               "the sparklines and the grid, s sorts "
               "by that meter, the arrows scroll, ? shows help, and q quits.",
    .example = "prony top -i 500ms",
    .options = options,
    .run = run_top,
};
