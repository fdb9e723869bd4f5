#include "machine/event_groups.h"

#include "machine/counters.h"

#include <stdlib.h>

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
