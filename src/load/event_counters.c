#include "load/event_counters.h"

#include "base/clock.h"
#include "base/number.h"
#include "base/sysroot.h"
#include "base/text.h"
#include "load/registry.h"

#include <math.h>
#include <string.h>
#include <sys/resource.h>

#define USAGE_EVENTS                                                                               \
    (EVENT_BIT(PRONY_CONTEXT_SWITCHES) | EVENT_BIT(PRONY_PAGE_FAULTS) |                            \
     EVENT_BIT(PRONY_USER_TIME) | EVENT_BIT(PRONY_SYSTEM_TIME))

enum { FIRST_ZEN_FAMILY = 0x17 };

/* Only user space is counted: that needs no privilege, and a replay can reproduce it exactly. */
static const struct perf_mapping generic[PRONY_MAX_EVENTS] = {
    [PRONY_INSTRUCTIONS] = {"instructions:u"},
    [PRONY_FLOPS] = {"flops:u"},
    [PRONY_BRANCH_MISSES] = {"branch-misses:u"},
    [PRONY_L2_HITS] = {"L1-dcache-load-misses:u", "LLC-loads:u"},
    [PRONY_L3_HITS] = {"LLC-loads:u", "LLC-load-misses:u"},
    [PRONY_L3_MISSES] = {"LLC-load-misses:u"},
};

/* The kernel has no generic LLC events for Zen. These are its demand fills by their source: the
 * core's L2, its own complex, and near or far DRAM. */
static const struct perf_mapping zen[PRONY_MAX_EVENTS] = {
    [PRONY_L2_HITS] = {"r0143:u"},
    [PRONY_L3_HITS] = {"r0243:u"},
    [PRONY_L3_MISSES] = {"r4843:u"},
};

struct perf_mapping perf_mapping_for(size_t event, const struct machine *machine)
{
    const struct identity *identity = &machine->identity;
    bool is_zen = (identity->vendor == VENDOR_AMD || identity->vendor == VENDOR_HYGON) &&
                  identity->family >= FIRST_ZEN_FAMILY;
    struct perf_mapping mapping = is_zen && *zen[event].plus ? zen[event] : generic[event];

    int64_t id;
    if (event == PRONY_SYSCALLS &&
        sysroot_number(&id, "/sys/kernel/tracing/events/raw_syscalls/sys_enter/id") == 0)
        text_format(mapping.plus, sizeof mapping.plus, "tracepoint/config=%d,name=syscalls/",
                    (int)id);
    return mapping;
}

static int list_event(struct event_list *list, const char *text, const struct machine *machine)
{
    struct event event;
    if (!*text || event_parse(&event, text, machine) < 0 || event_list_add(list, text, machine) < 0)
        return -1;
    int index = 0;
    while (strcmp(list->events[index].name, event.name) != 0)
        index++;
    return index;
}

static void open_perf(struct event_counters *counters, const struct machine *machine,
                      uint64_t events)
{
    bool subtracts[BUILT_IN_EVENTS] = {0};
    for (size_t event = 0; event < BUILT_IN_EVENTS; event++) {
        struct perf_mapping mapping =
            events & EVENT_BIT(event) ? perf_mapping_for(event, machine) : (struct perf_mapping){0};
        counters->plus[event] = list_event(&counters->list, mapping.plus, machine);
        counters->minus[event] = list_event(&counters->list, mapping.minus, machine);
        subtracts[event] = *mapping.minus;
    }
    if (counters_open(counters->list.events, counters->list.count,
                      (struct counter_target){COUNT_THREAD}, &counters->perf) < 0)
        return;

    const struct count *counts = counters_counts(counters->perf);
    for (size_t event = 0; event < BUILT_IN_EVENTS; event++) {
        int plus = counters->plus[event], minus = counters->minus[event];
        if (plus >= 0 && counts[plus].status == 0 &&
            (!subtracts[event] || (minus >= 0 && counts[minus].status == 0)))
            counters->counted_by[event] = event == PRONY_SYSCALLS ? "a tracepoint" : "the PMU";
        else
            counters->plus[event] = -1;
    }
}

void event_counters_open(struct event_counters *counters, const struct machine *machine, int who,
                         uint64_t events)
{
    *counters = (struct event_counters){.who = who, .reads_usage = events & USAGE_EVENTS};
    open_perf(counters, machine, events);
    for (size_t event = 0; event < BUILT_IN_EVENTS; event++)
        if (events & USAGE_EVENTS & EVENT_BIT(event))
            counters->counted_by[event] = "getrusage";

    uint64_t total;
    if (events & EVENT_BIT(PRONY_INTERRUPTS) &&
        cpu_times_open(&counters->proc_stat, machine) == 0 &&
        field_u64(counters->proc_stat.text, "intr", &total) && total > 0)
        counters->counted_by[PRONY_INTERRUPTS] = "/proc/stat, whole machine";
    event_counters_read(counters);
}

void event_counters_close(struct event_counters *counters)
{
    cpu_times_close(&counters->proc_stat);
    counters_close(counters->perf);
    event_list_free(&counters->list);
    *counters = (struct event_counters){0};
}

void event_counters_read(struct event_counters *counters)
{
    double *totals = counters->totals;
    struct rusage usage;
    if (counters->reads_usage && getrusage(counters->who, &usage) == 0) {
        totals[PRONY_CONTEXT_SWITCHES] = (double)(usage.ru_nvcsw + usage.ru_nivcsw);
        totals[PRONY_PAGE_FAULTS] = (double)(usage.ru_minflt + usage.ru_majflt);
        totals[PRONY_USER_TIME] = round(timeval_seconds(usage.ru_utime) * 1e9);
        totals[PRONY_SYSTEM_TIME] = round(timeval_seconds(usage.ru_stime) * 1e9);
    }

    uint64_t interrupts;
    if (counters->counted_by[PRONY_INTERRUPTS] && cpu_times_read(&counters->proc_stat) == 0 &&
        field_u64(counters->proc_stat.text, "intr", &interrupts))
        totals[PRONY_INTERRUPTS] = (double)interrupts;

    const struct count *counts = counters->perf ? counters_read(counters->perf) : NULL;
    for (size_t event = 0; counts && event < BUILT_IN_EVENTS; event++) {
        int plus = counters->plus[event], minus = counters->minus[event];
        if (plus >= 0)
            totals[event] +=
                (double)counts[plus].rise - (minus >= 0 ? (double)counts[minus].rise : 0);
    }
}

double clamp_to_estimate(double counted, double estimate)
{
    return fmax(estimate / 4, fmin(counted, 4 * estimate));
}
