/* Compares each trigger's own estimate of its events with an independent counter. */
#include "load/load.h"
#include "load/registry.h"
#include "load_run/trigger_run.h"
#include "selftest/selftest.h"

#include <string.h>

/* Caches and predictors are never wholly defeated, interrupts and memory traffic are counted for
 * the whole machine, and the kernel tells user from system time by sampling. */
static const double allowed_pct[BUILT_IN_EVENTS] = {
    [PRONY_INSTRUCTIONS] = 2, [PRONY_FLOPS] = 2,        [PRONY_BRANCH_MISSES] = 15,
    [PRONY_L2_HITS] = 25,     [PRONY_L3_HITS] = 25,     [PRONY_L3_MISSES] = 25,
    [PRONY_MEM_READ] = 25,    [PRONY_MEM_WRITE] = 25,   [PRONY_CONTEXT_SWITCHES] = 2,
    [PRONY_PAGE_FAULTS] = 2,  [PRONY_INTERRUPTS] = 25,  [PRONY_SYSCALLS] = 2,
    [PRONY_USER_TIME] = 10,   [PRONY_SYSTEM_TIME] = 25,
};

static const char *why_uncounted(size_t event)
{
    if (meter_of_event(event))
        return "no memory controller can be read ('prony info' says why)";
    return event == PRONY_SYSCALLS ? "the tracepoint needs root, and tracefs mounted"
                                   : "no PMU counts this here ('prony info' says why)";
}

/* Names the counter by its source, as the other parts do. */
static const char *counter_of(size_t event, const char *counted_by)
{
    if (meter_of_event(event))
        return "uncore";
    if (event == PRONY_INTERRUPTS)
        return "proc-stat";
    return strcmp(counted_by, "getrusage") == 0 ? "getrusage" : "perf";
}

static void report_results(struct selftest *test, size_t event, const struct trigger_run *run)
{
    const struct prony_trigger *trigger = run->trigger;
    const struct prony_load_result *result = &run->result;
    if (!result->counted_by) {
        report_unchecked(test, trigger->name, why_uncounted(event));
        return;
    }

    const char *unit = trigger->unit ? trigger->unit : "";
    bool is_time = strcmp(unit, "ns") == 0;
    double scale = is_time ? 1e-9 : 1;
    struct check check = {
        .what = trigger->name,
        .unit = is_time ? "s" : unit,
        .load = "Each trigger alone",
        .subject = {"trigger", scale * result->expected},
        .reference = {counter_of(event, result->counted_by), scale * result->counted},
        .allowed = allowed_pct[event],
    };
    report_check(test, &check);
}

void check_triggers(struct selftest *test)
{
    struct prony_load_options options = {sizeof options, .duration_ns = test->load_ns / 4};
    for (size_t event = 0; event < BUILT_IN_EVENTS && !test->signal; event++) {
        struct trigger_run run = {0};
        if (trigger_run_execute(event, 0, &options, &run) < 0)
            report_unchecked(test, prony_trigger_at(event)->name, error_text());
        else if ((test->signal = run.signal) == 0)
            report_results(test, event, &run);
    }
}
