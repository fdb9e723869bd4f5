#include "base/clock.h"
#include "base/number.h"
#include "load/registry.h"
#include "load/worker_pool.h"
#include "load_run/event_amount.h"
#include "load_run/stop_signals.h"
#include "load_run/trigger_run.h"
#include "plugin_option.h"
#include "trigger/modes.h"
#include "util/spelling.h"

#include <math.h>
#include <string.h>

static struct {
    bool json, list, validate, calibrate;
    const char *count, *rate;
    uint64_t workers, working_set;
    struct text_list plugins;
    struct prony_load_options load;
} given = {.load.size = sizeof given.load};

static const struct command_option options[] = {
    {"count", 'n', "N", "generate N events in total", .text = &given.count},
    {"rate", 0, "N", "generate N events per second in total", .text = &given.rate},
    {"duration", 0, "TIME", "spread the events evenly over TIME; alone, run at the maximum rate",
     .duration_ns = &given.load.duration_ns},
    {"workers", 0, "N", "use N threads, placed on separate cores first (default 1)",
     .count = &given.workers, .most = MAX_WORKERS},
    {"variant", 0, "c|asm|simd|sse2|avx2|avx512|neon",
     "the implementation; simd picks the widest that the CPU supports",
     .text = &given.load.variant},
    {"pattern", 0, "chase|random|stride|random-stride|sequential", "the memory access pattern",
     .text = &given.load.pattern},
    {"cache", 0, "use|bypass", "bypass uses cache flushes and non-temporal stores",
     .text = &given.load.cache},
    {"working-set", 0, "SIZE", "buffer size per worker (default: sized to this machine's caches)",
     .count = &given.working_set},
    PLUGIN_OPTION(given.plugins),
    {"list", 0, NULL, "list the events, their variants and their counters", .flag = &given.list},
    {"validate", 0, NULL, "run each trigger and variant on one core, all cores and all threads",
     .flag = &given.validate},
    {"calibrate", 0, NULL, "remeasure each trigger's cost and side effects",
     .flag = &given.calibrate},
    JSON_OPTION(given.json),
    {0},
};

static int finish(json_t *document, int signal_number)
{
    if (!document)
        return failure();
    if (given.json)
        json_print(stdout, document);
    else
        json_decref(document);
    return exit_after_signal(signal_number);
}

static int read_count(const struct prony_trigger *trigger, uint64_t *count)
{
    if (!given.count && !given.rate && given.load.duration_ns)
        return 0;
    if (!given.count == !given.rate)
        return usage_error("give either --count, or --duration with or without --rate");
    if (given.rate && !given.load.duration_ns)
        return usage_error("--rate needs --duration");

    double total;
    if (parse_event_amount(trigger, given.rate ? given.rate : given.count, count) == 0)
        total = (double)*count;
    else if (!given.rate || !parse_double(given.rate, &total) || total <= 0) /* may be a fraction */
        return usage_error("--%s: %s", given.rate ? "rate" : "count", error_text());

    total *= given.rate ? seconds_of(given.load.duration_ns) : 1;
    if (total < 0.5 || total >= 0x1p63)
        return usage_error("that is %.3g events; the total must be from 1 to 9.2e18", total);
    *count = given.rate ? (uint64_t)llround(total) : *count;
    return 0;
}

static int run_one(size_t event)
{
    uint64_t count = 0;
    struct trigger_run run;
    if (read_count(prony_trigger_at(event), &count))
        return EXIT_USAGE;
    if (trigger_run_execute(event, count, &given.load, &run) < 0)
        return failure();
    if (!given.json)
        trigger_run_print(stdout, &run);
    return finish(trigger_run_to_json(&run), run.signal);
}

static int calibrate_or_validate(int event)
{
    struct machine machine;
    struct worker_placement placement = {0};
    struct validation validation = {event, given.load, given.json ? NULL : stdout};
    json_t *document = NULL;
    if (machine_open(&machine) == 0 && worker_placement_open(&placement, &machine) == 0)
        document = given.calibrate ? calibrate_triggers(validation.stream, &machine, &placement)
                                   : validate_triggers(&validation, &machine, &placement);
    worker_placement_close(&placement);
    machine_close(&machine);
    return finish(document, validation.signal);
}

static int check_usage(char **operands)
{
    int modes = given.list + given.validate + given.calibrate;
    if (modes > 1 || (modes && (given.count || given.rate || given.load.duration_ns)))
        return usage_error("--list, --validate and --calibrate cannot be combined with each other, "
                           "or with --count, --rate or --duration");
    if (!modes && !*operands)
        return usage_error("name an event, as in 'prony trigger page-faults --count 100k'");
    if (*operands && (operands[1] || given.list || given.calibrate))
        return unexpected_operand(operands[operands[1] != NULL]);
    if (!*operands && (given.load.pattern || given.load.cache || given.working_set))
        return usage_error("--pattern, --cache and --working-set need an event");
    return 0;
}

static int unknown_event(const char *name)
{
    struct suggestion suggestion = {name, strlen(name)};
    for (size_t event = 0; prony_trigger_at(event); event++)
        suggestion_consider(&suggestion, prony_trigger_at(event)->name);
    return usage_error("%s%s", error_text(),
                       suggestion.best ? format_suggestion(&suggestion, "").text
                                       : "; --list names them");
}

static int run_trigger(char **operands)
{
    if (check_usage(operands))
        return EXIT_USAGE;
    if (add_plugins(&given.plugins) < 0)
        return failure();
    if (given.list)
        return finish(list_triggers(given.json ? NULL : stdout), 0);

    struct prony_load_options *load = &given.load;
    load->workers = given.workers;
    load->working_set = given.working_set;
    struct prony_trigger_setup setup = {load->variant, load->pattern, load->cache,
                                        load->working_set};
    int event = *operands ? trigger_find(*operands) : -1;
    if (*operands && event < 0)
        return unknown_event(*operands);
    if (*operands && trigger_check_setup(prony_trigger_at((size_t)event), &setup) < 0)
        return usage_error("%s", error_text());
    return given.calibrate || given.validate ? calibrate_or_validate(event)
                                             : run_one((size_t)event);
}

const struct command trigger_command = {
    .name = "trigger",
    .summary = "generate a known number of events, such as cache misses",
    .usage = "EVENT (--count N | [--rate N] --duration TIME) [OPTION...]\n"
             "--validate [EVENT] [OPTION...]\n"
             "(--list | --calibrate) [--json]",
    .details = "If this machine can count the event, the trigger uses the count as feedback. For "
               "user-time and system-time, N is a time such as 300ms; a rate may also be a "
               "percentage of one CPU, such as 30%.",
    .example = "prony trigger context-switches --rate 50k --duration 10s --workers 2",
    .options = options,
    .omits = NO_SYSROOT,
    .run = run_trigger,
};
