/* What to count: an event, from its name. */
#pragma once

#include "machine/machine.h"
#include "machine/pmu.h"

enum { EVENT_MAX_PARTS = 5, EVENT_NAME_SIZE = 64, MAX_EVENTS = 64 };

struct event_part {
    struct event_code code;
    double weight;
    bool takes_two_counters;
    char cpus[CPU_LIST_SIZE]; /* where its PMU counts; empty for everywhere */
};

struct event {
    char name[EVENT_NAME_SIZE]; /* as it appears in a meter's name */
    struct event_part parts[EVENT_MAX_PARTS];
    size_t part_count;
    bool by_core_type;  /* the parts are one event on each kind of core, and not terms of a sum */
    bool one_core_type; /* it was named with the PMU of one kind of core */
    bool is_shared;     /* its PMU counts for several CPUs, and never for one task */
    bool user_only, kernel_only;
    bool pinned;    /* its group is never taken off the PMU to make room for others */
    unsigned group; /* events with the same number, if not 0, are counted and read together */
};

struct event_list {
    struct event *events;
    size_t count;
    unsigned group_count;
};

/* One event of one PMU, by pmu_encode()'s terms. */
int event_on_pmu(struct event *event, const struct pmu *pmu, const char *terms);

/* One event as perf writes it: cycles, cache-misses:u, flops, r01c2, cpu/event=0x3c/, a name from
 * sysfs, or one that libpfm4 knows. -ENOTSUP: a known name that this processor lacks. */
int event_parse(struct event *event, const char *text, const struct machine *machine);

/* Adds events separated by commas, where braces make a group. A name already listed is not added
 * again, but it does join the group. */
int event_list_add(struct event_list *list, const char *text, const struct machine *machine);
struct event *event_list_find(const struct event_list *list, const char *name);
void event_list_free(struct event_list *list);

bool event_is_software(const struct event *event);

/* The name lookups behind event_parse(). */

/* The kernel's generic events, by perf's names. Gives the meter's name, or NULL for none. */
const char *generic_event(const char *name, struct event_code *code);

/* Floating-point operations, as a weighted sum of this model's events. */
int flops_event(struct event *event, const struct machine *machine);

/* Asks libpfm4, loading it on first use. Modifiers in the name set the event's user_only or
 * kernel_only. */
int libpfm_event(const char *name, struct event_code *code, struct event *event);
