/* perf_event counts for what is being measured: a command, a running process tree or a cgroup. */
#include "base/array.h"
#include "base/file.h"
#include "base/text.h"
#include "machine/cgroup.h"
#include "machine/event_groups.h"
#include "machine/process_tree.h"
#include "source/common/perf_events.h"
#include "source/source.h"

#include <stdlib.h>

enum { CYCLES, INSTRUCTIONS };

struct total {
    struct slot *slot;
    uint64_t held;   /* counted, but not yet shown, since another part of it was unknown */
    bool is_trusted; /* it has counted something, or its 0 would be credible */
};

struct perf_command {
    struct event_list list;
    int cgroup_fd;
    struct counters **sets; /* one for a command; else one for each thread or CPU */
    size_t set_count;
    struct total totals[MAX_EVENTS];
    struct slot *counted;
};

static int choose_events(struct source_context *context, struct event_list *list)
{
    int status = add_standard_events(list, context, SCOPE(CMD, 0));
    size_t standard = list->count;
    if (status < 0 || (status = add_named_events(list, context)) < 0)
        return status;

    /* The pair stays on the PMU, and so is exact, unless the user's events need the room. */
    bool has_room = list->count == standard && list->group_count == 0;
    for (struct event *event = list->events; event <= &list->events[INSTRUCTIONS]; event++) {
        event->group = event->group ? event->group : 1;
        event->pinned = has_room && context->options->subject != SUBJECT_CGROUP;
    }
    split_unschedulable_groups(list);
    if (context->options->subject == SUBJECT_CGROUP)
        return event_list_add(list, "context-switches", context->machine);
    return 0;
}

static int add_set(struct perf_command *self, struct counter_target target)
{
    struct counters **place = APPEND(self->sets, self->set_count);
    if (!place)
        return -ENOMEM;
    int status = counters_open(self->list.events, self->list.count, target, place);
    self->set_count -= status < 0;
    return status;
}

static int open_threads(struct perf_command *self, struct process_tree *tree)
{
    int status = process_tree_scan(tree);
    struct thread_id id;
    for (size_t i = 0; (status == 0 || status == -ESRCH) && process_tree_thread(tree, i, &id); i++)
        status = add_set(self, (struct counter_target){COUNT_THREAD, .id = id.thread});
    if (status < 0 && status != -ESRCH)
        return status;
    return self->set_count > 0 ? 0 : -ESRCH;
}

static int open_cgroup(struct source_context *context, struct perf_command *self)
{
    struct cgroup group;
    if (!sysroot_is_live() || cgroup_by_path(context->options->cgroup, "perf_event", &group) < 0)
        return -EBADF;
    int status = self->cgroup_fd = sysroot_open(group.directory);
    for (size_t i = 0; status >= 0 && i < context->machine->cpu_count; i++)
        status = add_set(self, (struct counter_target){COUNT_CGROUP, .id = self->cgroup_fd,
                                                       .cpu = context->machine->cpus[i].id});
    return status;
}

static int open_sets(struct source_context *context, struct perf_command *self)
{
    const struct source_options *options = context->options;
    if (options->subject == SUBJECT_CGROUP)
        return open_cgroup(context, self);
    if (options->subject == SUBJECT_PROCESS)
        return open_threads(self, options->tree);
    return add_set(self, (struct counter_target){COUNT_COMMAND, .id = options->pid});
}

static void declare_event(struct source_context *context, struct perf_command *self, size_t index)
{
    const char *name = self->list.events[index].name;
    bool machine_wide = context->options->subject == SUBJECT_CGROUP, user_only = false;
    int status = NOT_ON_THIS_CPU;
    for (size_t i = 0; i < self->set_count && (status == 0 || status == NOT_ON_THIS_CPU); i++) {
        const struct count *count = &counters_counts(self->sets[i])[index];
        status = count->status == NOT_ON_THIS_CPU ? status : count->status;
        user_only |= count->user_only;
    }
    if (status < 0) {
        perf_absent(context, SCOPE(CMD, 0), name, status, machine_wide);
        return;
    }
    self->totals[index].slot = declare_counter(context, SCOPE(CMD, 0), name, 1);
    self->totals[index].is_trusted = zero_is_credible(&self->list.events[index], context->machine);
    if (user_only)
        slot_note(self->totals[index].slot, "user space only");
}

/* The task clock costs a slow first perf_event_open, so it is opened only beside real cycles. */
static int add_task_clock(struct source_context *context, struct perf_command *self)
{
    struct counters *trial;
    struct event cycles = self->list.events[CYCLES];
    cycles.pinned = false;
    if (counters_open(&cycles, 1, (struct counter_target){COUNT_THREAD}, &trial) < 0)
        return 0;
    /* Cycles in user space over time in both would be a clock that is too low. */
    bool whole = !counters_counts(trial)->user_only;
    counters_close(trial);
    return whole ? event_list_add(&self->list, "task-clock", context->machine) : 0;
}

static void declare_ratios(struct source_context *context, struct perf_command *self)
{
    struct slot *cycles = self->totals[CYCLES].slot;
    const struct event *task_clock = event_list_find(&self->list, "task_clock_ns");
    struct slot *time = task_clock ? self->totals[task_clock - self->list.events].slot : NULL;
    if (!cycles)
        return;
    slot_note(declare_ratio(context, SCOPE(CMD, 0), "instructions_per_cycle",
                            self->totals[INSTRUCTIONS].slot, cycles, 1),
              cycles->record.note);
    if (!*cycles->record.note && time)
        declare_ratio(context, SCOPE(CMD, 0), "clock_mhz", cycles, time, 1e3);
    self->counted = declare_gauge(context, SCOPE(CMD, 0), "counted_pct");
}

static int perf_command_open(struct source_context *context, void *state)
{
    struct perf_command *self = state;
    self->cgroup_fd = -1;
    if (context->options->subject == SUBJECT_NONE)
        return 0;
    int status;
    if ((status = choose_events(context, &self->list)) < 0 ||
        (status = add_task_clock(context, self)) < 0)
        return status;

    if ((status = open_sets(context, self)) == -EBADF)
        return source_unavailable(context, status, "name a cgroup of version 2",
                                  "perf_event cannot count this cgroup");
    if (status < 0)
        return perf_unavailable(context, status, context->options->subject == SUBJECT_CGROUP);
    for (size_t i = 0; i < self->list.count; i++)
        declare_event(context, self, i);
    declare_ratios(context, self);
    return 0;
}

static void perf_command_sample(struct source_context *context, void *state)
{
    struct perf_command *self = state;
    for (size_t i = 0; i < self->set_count; i++)
        counters_read(self->sets[i]);

    double least_share = 1;
    for (size_t event = 0; event < self->list.count; event++) {
        struct total *total = &self->totals[event];
        bool known = true;
        for (size_t i = 0; total->slot && i < self->set_count; i++) {
            const struct count *count = &counters_counts(self->sets[i])[event];
            if (count->status == NOT_ON_THIS_CPU)
                continue;
            known &= count->known;
            total->held += context->edge == EDGE_FIRST ? 0 : count->rise;
            least_share = fmin(least_share, count->known ? count->share : 1);
        }
        total->is_trusted |= total->held > 0;
        if ((known && total->is_trusted) || context->edge == EDGE_FIRST) {
            slot_add(total->slot, total->held);
            total->held = 0;
        }
    }
    slot_set(self->counted, 100 * least_share);
}

static void perf_command_close(void *state)
{
    struct perf_command *self = state;
    for (size_t i = 0; i < self->set_count; i++)
        counters_close(self->sets[i]);
    free(self->sets);
    file_close(&self->cgroup_fd);
    event_list_free(&self->list);
}

const struct source perf_command_source = {
    .name = "perf",
    .summary = "a command's cycles, instructions, misses and flops",
    .supplies = "cmd.*",
    .silence =
        "not counted, since the event never had a turn on the PMU, or a hypervisor filters it",
    .state_size = sizeof(struct perf_command),
    .open = perf_command_open,
    .sample = perf_command_sample,
    .close = perf_command_close,
};
