#include "machine/event_rotation.h"

#include "base/clock.h"
#include "machine/event_groups.h"

#include <math.h>
#include <stdlib.h>

/* Changing groups interrupts every CPU twice, so a fast sampler does not do it at every read. */
#define SHORTEST_TURN (15 * MILLISECOND)

/* An event, or one term of an event that is a sum. */
struct rotated_term {
    size_t event;
    double rate;      /* in counts for each nanosecond; NAN before its first turn */
    double turn_rise; /* so far in the current turn */
    uint64_t turn_ns;
    double rise; /* not yet reported */
};

struct rotated_group {
    size_t first, count; /* among the terms */
};

struct rotated_cpu {
    struct counters **groups; /* NULL for one that did not open */
    struct rotated_term *terms;
    struct count *counts;
};

struct event_rotation {
    size_t event_count;
    struct event *terms;
    size_t *event_of; /* each term */
    size_t term_count;
    struct rotated_group *groups;
    size_t group_count;
    struct rotated_cpu *cpus;
    size_t cpu_count;

    size_t *order, position; /* the groups of this round, and the one that is on the PMU */
    unsigned seed;
    int64_t read_ns, turn_start_ns;
};

static void list_terms(struct event_rotation *rotation, const struct event *events)
{
    for (size_t i = 0; i < rotation->event_count; i++) {
        size_t count = events[i].by_core_type ? 1 : events[i].part_count;
        for (size_t part = 0; part < count; part++) {
            struct event *term = &rotation->terms[rotation->term_count];
            rotation->event_of[rotation->term_count++] = i;
            *term = events[i];
            term->group = 1;
            if (!term->by_core_type) {
                term->parts[0] = events[i].parts[part];
                term->part_count = 1;
            }
        }
    }
}

static void list_groups(struct event_rotation *rotation, size_t room)
{
    size_t taken = 0;
    for (size_t i = 0; i < rotation->term_count; i++) {
        size_t needed = event_counters_needed(&rotation->terms[i]);
        if (i == 0 || taken + needed > room) {
            rotation->order[rotation->group_count] = rotation->group_count;
            rotation->groups[rotation->group_count++].first = i;
            taken = 0;
        }
        rotation->groups[rotation->group_count - 1].count++;
        taken += needed;
    }
}

static int open_cpu(struct event_rotation *rotation, struct rotated_cpu *cpu, unsigned id)
{
    if (!(cpu->groups = calloc(rotation->group_count, sizeof(struct counters *))) ||
        !(cpu->terms = calloc(rotation->term_count, sizeof *cpu->terms)) ||
        !(cpu->counts = calloc(rotation->event_count, sizeof *cpu->counts)))
        return fail_no_memory();

    struct counter_target target = {COUNT_CPU, .cpu = id, .is_rotated = true};
    for (size_t i = 0; i < rotation->group_count; i++) {
        const struct rotated_group *group = &rotation->groups[i];
        int status =
            counters_open(&rotation->terms[group->first], group->count, target, &cpu->groups[i]);
        for (size_t member = 0; member < group->count; member++) {
            size_t event = rotation->event_of[group->first + member];
            cpu->terms[group->first + member] = (struct rotated_term){event, NAN};
            if (cpu->counts[event].status == 0)
                cpu->counts[event].status =
                    status < 0 ? status : counters_counts(cpu->groups[i])[member].status;
        }
    }
    return 0;
}

static int plan(struct event_rotation *rotation, const struct event *events, size_t room,
                const struct machine *machine)
{
    size_t most = rotation->event_count * EVENT_MAX_PARTS;
    if (!(rotation->terms = calloc(most, sizeof *rotation->terms)) ||
        !(rotation->event_of = calloc(most, sizeof *rotation->event_of)) ||
        !(rotation->groups = calloc(most, sizeof *rotation->groups)) ||
        !(rotation->order = calloc(most, sizeof *rotation->order)) ||
        !(rotation->cpus = calloc(machine->cpu_count, sizeof *rotation->cpus)))
        return fail_no_memory();
    rotation->cpu_count = machine->cpu_count;
    list_terms(rotation, events);
    list_groups(rotation, room);
    if (rotation->group_count == 0)
        return fail(-EINVAL, "there are no events to rotate");

    int status = 0;
    for (size_t i = 0; status == 0 && i < machine->cpu_count; i++)
        status = open_cpu(rotation, &rotation->cpus[i], machine->cpus[i].id);
    return status;
}

int event_rotation_open(const struct event *events, size_t count, size_t room,
                        const struct machine *machine, struct event_rotation **result)
{
    struct event_rotation *rotation = malloc(sizeof *rotation);
    if (!rotation)
        return fail_no_memory();
    *rotation = (struct event_rotation){.event_count = count};
    int status = plan(rotation, events, room, machine);
    if (status < 0)
        event_rotation_close(rotation);
    else
        *result = rotation;
    return status;
}

void event_rotation_close(struct event_rotation *rotation)
{
    if (!rotation)
        return;
    for (struct rotated_cpu *cpu = rotation->cpus; cpu < rotation->cpus + rotation->cpu_count;
         cpu++) {
        for (size_t i = 0; cpu->groups && i < rotation->group_count; i++)
            counters_close(cpu->groups[i]);
        free(cpu->groups);
        free(cpu->terms);
        free(cpu->counts);
    }
    free(rotation->terms);
    free(rotation->event_of);
    free(rotation->groups);
    free(rotation->order);
    free(rotation->cpus);
    free(rotation);
}

double event_rotation_share(const struct event_rotation *rotation)
{
    return 1.0 / (double)rotation->group_count;
}

const struct count *event_rotation_counts(const struct event_rotation *rotation, size_t cpu_index)
{
    return rotation->cpus[cpu_index].counts;
}

/* Each round has a new order. With a fixed one, an event could always meet the same phase of a
 * periodic load. */
static size_t next_group(struct event_rotation *rotation)
{
    if (++rotation->position == rotation->group_count) {
        rotation->position = 0;
        for (size_t i = rotation->group_count - 1; i > 0; i--) {
            size_t other = (size_t)rand_r(&rotation->seed) % (i + 1), group = rotation->order[i];
            rotation->order[i] = rotation->order[other];
            rotation->order[other] = group;
        }
    }
    return rotation->order[rotation->position];
}

/* False if the group counted nothing, as on a CPU that is offline. */
static bool update_rates(struct rotated_cpu *cpu, const struct rotated_group *group,
                         struct counters *counters, int64_t elapsed_ns)
{
    const struct count *counts = counters_read(counters);
    bool any = false;
    for (size_t i = 0; i < group->count; i++) {
        if (!counts[i].known || counts[i].span_ns == 0)
            continue;
        struct rotated_term *term = &cpu->terms[group->first + i];
        bool is_first = isnan(term->rate);
        term->turn_rise += (double)counts[i].rise;
        term->turn_ns += counts[i].span_ns;
        term->rate = term->turn_rise / (double)term->turn_ns;
        if (is_first)
            term->rise *= term->rate;
        term->rise += (double)counts[i].rise / (double)counts[i].span_ns * (double)elapsed_ns;
        any = true;
    }
    return any;
}

/* Until a term has a rate, its `rise` holds the nanoseconds that are waiting for one. */
static void extrapolate(struct rotated_cpu *cpu, size_t first, size_t end, int64_t elapsed_ns)
{
    for (struct rotated_term *term = cpu->terms + first; term < cpu->terms + end; term++)
        term->rise += (isnan(term->rate) ? 1 : term->rate) * (double)elapsed_ns;
}

static void report(const struct event_rotation *rotation, struct rotated_cpu *cpu, bool is_counting)
{
    struct rotated_term *end = cpu->terms + rotation->term_count;
    for (struct count *count = cpu->counts; count < cpu->counts + rotation->event_count; count++)
        *count = (struct count){count->status, .known = is_counting && count->status == 0};
    for (struct rotated_term *term = cpu->terms; term < end; term++)
        cpu->counts[term->event].known &= !isnan(term->rate);
    for (struct rotated_term *term = cpu->terms; term < end; term++) {
        if (cpu->counts[term->event].known) {
            cpu->counts[term->event].rise += (uint64_t)term->rise;
            term->rise -= floor(term->rise);
        }
    }
}

static void start_turn(struct rotated_cpu *cpu, const struct rotated_group *group,
                       struct counters *counters)
{
    for (size_t i = group->first; i < group->first + group->count; i++) {
        cpu->terms[i].turn_rise = 0;
        cpu->terms[i].turn_ns = 0;
    }
    if (counters)
        counters_enable(counters, true);
}

void event_rotation_read(struct event_rotation *rotation, int64_t now_ns)
{
    bool is_first = rotation->read_ns == 0;
    bool is_over = !is_first && now_ns - rotation->turn_start_ns >= SHORTEST_TURN;
    size_t current = rotation->order[rotation->position];
    size_t next = is_over ? next_group(rotation) : current;
    const struct rotated_group *group = &rotation->groups[current];
    int64_t elapsed_ns = now_ns - rotation->read_ns;

    for (struct rotated_cpu *cpu = rotation->cpus; cpu < rotation->cpus + rotation->cpu_count;
         cpu++) {
        struct counters *counters = cpu->groups[current];
        /* A disabled group can be read without interrupting its CPU again. */
        if (counters && next != current)
            counters_enable(counters, false);
        bool is_counting =
            !is_first && (!counters || update_rates(cpu, group, counters, elapsed_ns));
        if (is_counting) {
            extrapolate(cpu, 0, group->first, elapsed_ns);
            extrapolate(cpu, group->first + group->count, rotation->term_count, elapsed_ns);
        }
        report(rotation, cpu, is_counting);
        if (is_first || next != current)
            start_turn(cpu, &rotation->groups[next], cpu->groups[next]);
    }
    rotation->read_ns = now_ns;
    if (is_first || is_over)
        rotation->turn_start_ns = now_ns;
}
