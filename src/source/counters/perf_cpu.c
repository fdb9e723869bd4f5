/* perf_event counts for each CPU. The default hardware events leave most of the PMU to other tools,
 * and take turns if they must. The events that the user names are counted all the time. */
#include "base/text.h"
#include "machine/event_groups.h"
#include "machine/event_rotation.h"
#include "source/common/perf_events.h"
#include "source/source.h"

#include <stdlib.h>

enum { HARDWARE_GROUP = 1, SOFTWARE_GROUP };

/* Of the general counters, the default events hold at most one in this many. */
enum { PMU_SHARE_DIVISOR = 3 };

/* A turn lasts until the next sample. */
#define LONGEST_TURN SECOND

/* Events, and their meters. */
struct cpu_meters {
    struct event_list list;
    struct slot **slots; /* for each CPU, one for each event */
    bool is_trusted[MAX_EVENTS];
};

struct perf_cpu {
    struct cpu_meters continuous, rotated;
    struct counters **counters; /* of the continuous events, for each CPU */
    struct event_rotation *rotation;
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

    /* Each read of another CPU's group interrupts it, so the groups are few. */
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
    return 0;
}

static bool opens_on(const struct cpu *cpu, const struct event *event)
{
    struct counters *trial = NULL;
    counters_open(event, 1, (struct counter_target){COUNT_CPU, .cpu = cpu->id, .is_rotated = true},
                  &trial);
    bool opened = trial != NULL;
    counters_close(trial);
    return opened;
}

/* Only AMD's processors have no counter of their own for cycles. */
static bool clock_holds_a_counter(const struct source_context *context)
{
    const struct machine *machine = context->machine;
    const struct slot *clock = find_declared(context, SCOPE(CPU, machine->cpus[0].id), "clock_mhz");
    return clock && strcmp(clock->record.source, "perf-cycles") == 0 &&
           (machine->identity.vendor == VENDOR_AMD || machine->identity.vendor == VENDOR_HYGON);
}

static size_t counters_to_hold(const struct source_context *context)
{
    size_t share = general_counter_count(context->machine) / PMU_SHARE_DIVISOR;
    return share > 1 ? share - clock_holds_a_counter(context) : 1;
}

/* Moves the default hardware events into a rotation, if they need more than their share. */
static int open_rotation(struct source_context *context, struct perf_cpu *self)
{
    struct event_list *list = &self->continuous.list, *rotated = &self->rotated.list, named = {0};
    bool may_rotate[MAX_EVENTS];
    size_t needed = 0, kept = 0;
    int status = add_named_events(&named, context);
    for (size_t i = 0; i < list->count; i++) {
        const struct event *event = &list->events[i];
        may_rotate[i] = !event_is_software(event) && !event_list_find(&named, event->name) &&
                        opens_on(context->machine->cpus, event);
        needed += may_rotate[i] ? event_counters_needed(event) : 0;
    }
    event_list_free(&named);
    size_t room = needed > 1 ? counters_to_hold(context) : needed;
    if (status < 0 || needed <= room)
        return status;

    if (!(rotated->events = calloc(list->count, sizeof *rotated->events)))
        return fail_no_memory();
    for (size_t i = 0; i < list->count; i++)
        *(may_rotate[i] ? &rotated->events[rotated->count++] : &list->events[kept++]) =
            list->events[i];
    list->count = kept;
    context->longest_period_ns = LONGEST_TURN;
    return event_rotation_open(rotated->events, rotated->count, room, context->machine,
                               &self->rotation);
}

static int prepare_meters(const struct source_context *context, struct cpu_meters *meters)
{
    for (size_t i = 0; i < meters->list.count; i++)
        meters->is_trusted[i] = zero_is_credible(&meters->list.events[i], context->machine);
    meters->slots =
        calloc(context->machine->cpu_count * meters->list.count + 1, sizeof *meters->slots);
    return meters->slots ? 0 : fail_no_memory();
}

/* `counts` is NULL if no event opened, for the reason in `status`. */
static bool declare_meters(struct source_context *context, struct cpu_meters *meters,
                           size_t cpu_index, const struct count *counts, int status,
                           const char *note)
{
    struct scope scope = SCOPE(CPU, context->machine->cpus[cpu_index].id);
    struct slot **slots = meters->slots + cpu_index * meters->list.count;
    bool any = false;
    for (size_t i = 0; i < meters->list.count; i++) {
        const char *name = meters->list.events[i].name;
        int own = counts ? counts[i].status : status;
        any |= own == 0;
        if (own == 0) {
            slots[i] = declare_counter(context, scope, name, 1);
            slot_note(slots[i], note);
        } else if (cpu_index == 0 && own != NOT_ON_THIS_CPU) {
            perf_absent(context, scope, name, own, true);
            perf_absent(context, SYSTEM_SCOPE, name, own, true);
        }
    }
    return any;
}

static int open_cpus(struct source_context *context, struct perf_cpu *self)
{
    const struct event_list *list = &self->continuous.list;
    char note[sizeof((struct meter_record){0}.note)] = "";
    if (self->rotation)
        text_format(note, sizeof note, "extrapolated from %.0f%% of the time",
                    100 * event_rotation_share(self->rotation));

    bool any = false;
    int status = 0;
    for (size_t i = 0; i < self->cpu_count && status != -EACCES; i++) {
        struct counter_target target = {COUNT_CPU, .cpu = context->machine->cpus[i].id};
        if (self->rotation)
            any |= declare_meters(context, &self->rotated, i,
                                  event_rotation_counts(self->rotation, i), 0, note);
        if (list->count > 0)
            status = counters_open(list->events, list->count, target, &self->counters[i]);
        if (self->counters[i] || any)
            any |= declare_meters(context, &self->continuous, i,
                                  self->counters[i] ? counters_counts(self->counters[i]) : NULL,
                                  status, "");
    }
    return any ? 0 : perf_unavailable(context, status, true);
}

static int perf_cpu_open(struct source_context *context, void *state)
{
    struct perf_cpu *self = state;
    int status;
    if ((status = source_require_live(context)) < 0 ||
        (status = choose_events(context, &self->continuous.list)) < 0 ||
        self->continuous.list.count == 0 ||
        (!context->options->is_brief && (status = open_rotation(context, self)) < 0) ||
        (status = prepare_meters(context, &self->continuous)) < 0 ||
        (status = prepare_meters(context, &self->rotated)) < 0)
        return status;
    split_unschedulable_groups(&self->continuous.list);

    if (!(self->counters = calloc(context->machine->cpu_count, sizeof(struct counters *))))
        return fail_no_memory();
    self->cpu_count = context->machine->cpu_count;
    return open_cpus(context, self);
}

static void note_counting(struct cpu_meters *meters, const struct count *counts)
{
    for (size_t i = 0; i < meters->list.count; i++)
        meters->is_trusted[i] |= counts[i].known && counts[i].rise > 0;
}

static void publish(const struct cpu_meters *meters, size_t cpu_index, const struct count *counts,
                    enum edge edge)
{
    struct slot **slots = meters->slots + cpu_index * meters->list.count;
    for (size_t i = 0; i < meters->list.count; i++)
        if (counts[i].known && (edge == EDGE_FIRST || meters->is_trusted[i]))
            slot_add(slots[i], edge == EDGE_FIRST ? 0 : counts[i].rise);
}

static void perf_cpu_sample(struct source_context *context, void *state)
{
    struct perf_cpu *self = state;
    if (self->rotation)
        event_rotation_read(self->rotation, context->now_ns);
    for (size_t i = 0; i < self->cpu_count; i++) {
        if (self->counters[i])
            note_counting(&self->continuous, counters_read(self->counters[i]));
        if (self->rotation)
            note_counting(&self->rotated, event_rotation_counts(self->rotation, i));
    }
    for (size_t i = 0; i < self->cpu_count; i++) {
        if (self->counters[i])
            publish(&self->continuous, i, counters_counts(self->counters[i]), context->edge);
        if (self->rotation)
            publish(&self->rotated, i, event_rotation_counts(self->rotation, i), context->edge);
    }
}

static void free_meters(struct cpu_meters *meters)
{
    free(meters->slots);
    event_list_free(&meters->list);
}

static void perf_cpu_close(void *state)
{
    struct perf_cpu *self = state;
    for (size_t i = 0; i < self->cpu_count; i++)
        counters_close(self->counters[i]);
    free(self->counters);
    event_rotation_close(self->rotation);
    free_meters(&self->continuous);
    free_meters(&self->rotated);
}

const struct source perf_cpu_source = {
    .name = "perf-cpu",
    .summary = "each CPU's counters and software events",
    .supplies = "*.cycles *.instructions *_misses *.flops *.cpu_migrations cpu*.context_switches "
                "cpu*.page_faults",
    .silence = "the CPU is offline, the event had no turn on the PMU, or a hypervisor filters it",
    .state_size = sizeof(struct perf_cpu),
    .open = perf_cpu_open,
    .sample = perf_cpu_sample,
    .close = perf_cpu_close,
};
