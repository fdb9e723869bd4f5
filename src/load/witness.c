#include "load/witness.h"

#include "base/number.h"
#include "load/recipes.h"
#include "load/registry.h"

#include <math.h>
#include <string.h>
#include <sys/resource.h>

#define USAGE_EVENTS                                                                               \
    (EVENT_BIT(PRONY_CONTEXT_SWITCHES) | EVENT_BIT(PRONY_PAGE_FAULTS) |                            \
     EVENT_BIT(PRONY_USER_TIME) | EVENT_BIT(PRONY_SYSTEM_TIME))

static int list_event(struct event_list *list, const char *text, const struct machine *machine)
{
    struct event event;
    if (!*text || event_parse(&event, text, machine) < 0 || event_list_add(list, text, machine) < 0)
        return -1;
    int place = 0;
    while (strcmp(list->events[place].name, event.name) != 0)
        place++;
    return place;
}

static void open_perf(struct witness *witness, const struct machine *machine, uint64_t events)
{
    bool subtracts[BUILT_IN_EVENTS] = {0};
    for (size_t event = 0; event < BUILT_IN_EVENTS; event++) {
        struct recipe recipe =
            events & EVENT_BIT(event) ? recipe_for(event, machine) : (struct recipe){0};
        witness->plus[event] = list_event(&witness->list, recipe.plus, machine);
        witness->minus[event] = list_event(&witness->list, recipe.minus, machine);
        subtracts[event] = *recipe.minus;
    }
    if (counters_open(witness->list.events, witness->list.count,
                      (struct counter_target){COUNT_THREAD}, &witness->counters) < 0)
        return;

    const struct count *counts = counters_counts(witness->counters);
    for (size_t event = 0; event < BUILT_IN_EVENTS; event++) {
        int plus = witness->plus[event], minus = witness->minus[event];
        if (plus >= 0 && counts[plus].status == 0 &&
            (!subtracts[event] || (minus >= 0 && counts[minus].status == 0)))
            witness->counted_by[event] = event == PRONY_SYSCALLS ? "a tracepoint" : "the PMU";
        else
            witness->plus[event] = -1;
    }
}

void witness_open(struct witness *witness, const struct machine *machine, int who, uint64_t events)
{
    *witness = (struct witness){.who = who, .reads_usage = events & USAGE_EVENTS};
    open_perf(witness, machine, events);
    for (size_t event = 0; event < BUILT_IN_EVENTS; event++)
        if (events & USAGE_EVENTS & EVENT_BIT(event))
            witness->counted_by[event] = "getrusage";

    uint64_t total;
    if (events & EVENT_BIT(PRONY_INTERRUPTS) && cpu_times_open(&witness->proc_stat, machine) == 0 &&
        field_u64(witness->proc_stat.text, "intr", &total) && total > 0)
        witness->counted_by[PRONY_INTERRUPTS] = "/proc/stat, whole machine";
    witness_read(witness);
}

void witness_close(struct witness *witness)
{
    cpu_times_close(&witness->proc_stat);
    counters_close(witness->counters);
    event_list_free(&witness->list);
    *witness = (struct witness){0};
}

static double ns_of(struct timeval time)
{
    return (double)time.tv_sec * 1e9 + (double)time.tv_usec * 1e3;
}

void witness_read(struct witness *witness)
{
    double *totals = witness->totals;
    struct rusage usage;
    if (witness->reads_usage && getrusage(witness->who, &usage) == 0) {
        totals[PRONY_CONTEXT_SWITCHES] = (double)(usage.ru_nvcsw + usage.ru_nivcsw);
        totals[PRONY_PAGE_FAULTS] = (double)(usage.ru_minflt + usage.ru_majflt);
        totals[PRONY_USER_TIME] = ns_of(usage.ru_utime);
        totals[PRONY_SYSTEM_TIME] = ns_of(usage.ru_stime);
    }

    uint64_t interrupts;
    if (witness->counted_by[PRONY_INTERRUPTS] && cpu_times_read(&witness->proc_stat) == 0 &&
        field_u64(witness->proc_stat.text, "intr", &interrupts))
        totals[PRONY_INTERRUPTS] = (double)interrupts;

    const struct count *counts = witness->counters ? counters_read(witness->counters) : NULL;
    for (size_t event = 0; counts && event < BUILT_IN_EVENTS; event++) {
        int plus = witness->plus[event], minus = witness->minus[event];
        if (plus >= 0)
            totals[event] +=
                (double)counts[plus].rise - (minus >= 0 ? (double)counts[minus].rise : 0);
    }
}

double believable(double counted, double reckoned)
{
    return fmax(reckoned / 4, fmin(counted, 4 * reckoned));
}
