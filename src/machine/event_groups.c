#include "machine/event_groups.h"

#include "machine/counters.h"
#include "machine/cpu_list.h"
#include "machine/perf_access.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

/* The Arm architecture's limit, which is the highest. */
enum { MAX_GENERAL_COUNTERS = 31 };

/* A group that fails to open has some other problem than its size. */
static bool never_runs(const struct event *events, size_t count)
{
    struct counters *trial;
    if (counters_open(events, count, (struct counter_target){COUNT_THREAD}, &trial) < 0)
        return false;
    /* The leader ran alone until the others joined it, so only a second read tells. */
    counters_read(trial);
    const struct count *leader = counters_read(trial);
    while (leader->status < 0)
        leader++;
    bool ran = leader->known;
    counters_close(trial);
    return !ran;
}

static bool leads_group(const struct event_list *list, size_t index)
{
    const struct event *event = &list->events[index];
    for (size_t i = 0; i < index; i++)
        if (list->events[i].group == event->group && !event_is_software(&list->events[i]))
            return false;
    return event->group != 0 && !event_is_software(event);
}

void split_unschedulable_groups(struct event_list *list)
{
    struct event *members = list->count ? malloc(list->count * sizeof *members) : NULL;
    for (size_t first = 0; members && first < list->count; first++) {
        if (!leads_group(list, first))
            continue;
        unsigned group = list->events[first].group;
        size_t size = 0;
        for (size_t i = first; i < list->count; i++)
            if (list->events[i].group == group && !event_is_software(&list->events[i]))
                members[size++] = list->events[i];
        if (size == 1 || !never_runs(members, size))
            continue;

        for (size_t i = 0; i < list->count; i++) {
            if (list->events[i].group == group) {
                list->events[i].group = 0;
                list->events[i].pinned = false;
            }
        }
    }
    free(members);
}

/* The kernel refuses a member that would make a group too large for the PMU. The group never runs,
 * and is enabled on exec only because Arm's driver overlooks a disabled leader otherwise. */
static size_t largest_group(const char *name, const struct machine *machine, const struct cpu *cpu)
{
    struct event event;
    if (event_parse(&event, name, machine) < 0)
        return 0;
    const struct event_part *part = event.parts;
    while (part + 1 < event.parts + event.part_count && !cpu_list_has(part->cpus, cpu->id))
        part++;

    int fds[MAX_GENERAL_COUNTERS];
    size_t size = 0;
    for (; size < MAX_GENERAL_COUNTERS; size++) {
        struct perf_event_attr attributes = {.type = part->code.type,
                                             .config = part->code.config[0],
                                             .disabled = size == 0,
                                             .enable_on_exec = size == 0};
        if ((fds[size] = perf_open(&attributes, -1, (int)cpu->id, size ? fds[0] : -1, 0)) < 0)
            break;
    }
    /* The leader goes last: members that outlived it would start to count. */
    for (size_t i = size; i-- > 0;)
        close(fds[i]);
    return size;
}

/* No processor has a fixed counter for branch misses. Emulators may lack that event. */
static size_t general_counters_of(const struct machine *machine, const struct cpu *cpu)
{
    size_t count = largest_group("branch-misses", machine, cpu);
    return count ? count : largest_group("instructions", machine, cpu);
}

size_t general_counter_count(const struct machine *machine)
{
    size_t first = general_counters_of(machine, &machine->cpus[0]);
    size_t last = general_counters_of(machine, &machine->cpus[machine->cpu_count - 1]);
    return MIN(first, last);
}

size_t event_counters_needed(const struct event *event)
{
    size_t count = 0;
    for (size_t i = 0; i < (event->by_core_type ? 1 : event->part_count); i++)
        count += event->parts[i].takes_two_counters ? 2 : 1;
    return count;
}
