/* perf_event counts for each CPU. */
#include "machine/event_groups.h"
#include "source/common/perf_events.h"
#include "source/source.h"

#include <stdlib.h>

enum { HARDWARE_GROUP = 1, SOFTWARE_GROUP };

struct cpu_counts {
    struct counters *counters;
    struct slot **slots; /* one for each event */
};

struct perf_cpu {
    struct event_list list;
    struct cpu_counts *cpus;
    size_t cpu_count;
};

static bool is_wanted_anywhere(const struct source_context *context, const struct event *event)
{
    for (size_t i = 0; i < context->machine->cpu_count; i++)
        if (meter_is_wanted(context, SCOPE(CPU, context->machine->cpus[i].id), event->name))
            return true;
    return false;
}

static int choose_events(struct source_context *context, struct event_list *list)
{
    int status;
    if ((status = add_standard_events(list, context, SYSTEM_SCOPE)) < 0 ||
        (status = event_list_add(list, "context-switches,page-faults,cpu-migrations",
                                 context->machine)) < 0)
        return status;
    size_t standard = list->count, kept = 0;
    if ((status = add_named_events(list, context)) < 0)
        return status;

    /* Each read of another CPU's group interrupts it, so the groups are few. Unwanted events are
     * left out, since they would take turns on the PMU from a command's own. */
    for (size_t i = 0; i < list->count; i++) {
        struct event *event = &list->events[i];
        if (!event->group && event_is_software(event))
            event->group = SOFTWARE_GROUP;
        else if (!event->group && i < standard && strcmp(event->name, "flops") != 0)
            event->group = HARDWARE_GROUP;
        if (is_wanted_anywhere(context, event))
            list->events[kept++] = *event;
    }
    list->count = kept;
    split_unschedulable_groups(list);
    return 0;
}

static int open_cpu(struct source_context *context, struct perf_cpu *self, size_t index,
                    bool explain)
{
    struct cpu_counts *cpu = &self->cpus[index];
    struct counter_target target = {COUNT_CPU, .cpu = context->machine->cpus[index].id};
    if (!(cpu->slots = calloc(self->list.count, sizeof *cpu->slots)))
        return -ENOMEM;
    int status = counters_open(self->list.events, self->list.count, target, &cpu->counters);

    for (size_t i = 0; status == 0 && i < self->list.count; i++) {
        const char *name = self->list.events[i].name;
        int own = counters_counts(cpu->counters)[i].status;
        if (own == 0) {
            cpu->slots[i] = declare_counter(context, SCOPE(CPU, target.cpu), name, 1);
        } else if (explain && own != NOT_ON_THIS_CPU) {
            perf_absent(context, SCOPE(CPU, target.cpu), name, own, true);
            perf_absent(context, SYSTEM_SCOPE, name, own, true);
        }
    }
    return status;
}

static int perf_cpu_open(struct source_context *context, void *state)
{
    struct perf_cpu *self = state;
    int status;
    if ((status = source_require_live(context)) < 0 ||
        (status = choose_events(context, &self->list)) < 0 || self->list.count == 0)
        return status;
    if (!(self->cpus = calloc(context->machine->cpu_count, sizeof *self->cpus)))
        return fail_no_memory();
    self->cpu_count = context->machine->cpu_count;

    bool any = false;
    for (size_t i = 0; i < self->cpu_count && status != -EACCES; i++) {
        status = open_cpu(context, self, i, !any);
        any |= status == 0;
    }
    return any ? 0 : perf_unavailable(context, status, true);
}

static void perf_cpu_sample(struct source_context *context, void *state)
{
    struct perf_cpu *self = state;
    for (struct cpu_counts *cpu = self->cpus; cpu < self->cpus + self->cpu_count; cpu++) {
        const struct count *counts = cpu->counters ? counters_read(cpu->counters) : NULL;
        for (size_t i = 0; counts && i < self->list.count; i++)
            if (counts[i].known)
                slot_add(cpu->slots[i], context->edge == EDGE_FIRST ? 0 : counts[i].rise);
    }
}

static void perf_cpu_close(void *state)
{
    struct perf_cpu *self = state;
    for (size_t i = 0; i < self->cpu_count; i++) {
        counters_close(self->cpus[i].counters);
        free(self->cpus[i].slots);
    }
    free(self->cpus);
    event_list_free(&self->list);
}

const struct source perf_cpu_source = {
    .name = "perf-cpu",
    .summary = "each CPU's counters and software events",
    .supplies = "*.cycles *.instructions *_misses *.flops *.cpu_migrations cpu*.context_switches "
                "cpu*.page_faults",
    .silence = "the CPU is offline, or the event had no turn on the PMU",
    .state_size = sizeof(struct perf_cpu),
    .open = perf_cpu_open,
    .sample = perf_cpu_sample,
    .close = perf_cpu_close,
};
