#include "machine/uncore.h"

#include "base/array.h"
#include "base/text.h"
#include "machine/cpu_list.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* Most units have this many counters, and AMD's accept a larger group that then never runs. */
enum { LARGEST_GROUP = 4, EVENTS_TEXT_SIZE = 256 };

/* Finds the next PMU of a recipe, from `*index` on. */
static bool next_pmu(const struct uncore *uncore, const struct uncore_recipe *recipe, size_t *index,
                     struct pmu *pmu)
{
    while (*index < uncore->pmu_names.count) {
        const char *name = uncore->pmu_names.paths[(*index)++];
        if (fnmatch(recipe->pmus, name, 0) == 0 && pmu_find(name, pmu) == 0)
            return true;
    }
    return false;
}

/* Encodes the next of a recipe's events, and moves `*rest` past it. */
static int next_event(const char **rest, const struct pmu *pmu, struct event *event)
{
    char terms[EVENTS_TEXT_SIZE];
    *rest += **rest == '-';
    size_t length = strcspn(*rest, " ");
    text_format(terms, sizeof terms, "%.*s", (int)length, *rest);
    *rest += length + strspn(*rest + length, " ");
    return event_on_pmu(event, pmu, terms);
}

static bool can_follow(const struct uncore *uncore, const struct uncore_recipe *recipe)
{
    struct pmu pmu;
    struct event event;
    if ((recipe->designs && !(recipe->designs & uncore->machine->model->uncore)) ||
        !next_pmu(uncore, recipe, &(size_t){0}, &pmu))
        return false;
    for (const char *rest = recipe->events; *rest;)
        if (next_event(&rest, &pmu, &event) < 0)
            return false;
    return true;
}

bool uncore_discover(struct uncore *uncore, const struct machine *machine)
{
    *uncore = (struct uncore){.machine = machine, .pmu_names = pmu_names()};
    bool any = false;
    for (const struct uncore_recipe *recipe = uncore_recipes; recipe->pmus; recipe++) {
        if (!uncore->recipes[recipe->quantity] && can_follow(uncore, recipe)) {
            uncore->recipes[recipe->quantity] = recipe;
            any = true;
        }
    }
    return any;
}

/* A core's own PMU stands in for the northbridge, of which there is one beside each L3. */
static bool is_read_through(const struct machine *machine, const struct pmu *pmu,
                            const struct cpu *cpu)
{
    if (pmu->is_shared)
        return cpu_list_has(pmu->cpus, cpu->id);
    const struct cpu *first = machine->cpus;
    while (first->package != cpu->package || first->l3cache != cpu->l3cache)
        first++;
    return first == cpu;
}

static bool package_counts(const struct uncore *uncore, int package, enum uncore_quantity quantity)
{
    for (size_t i = 0; i < uncore->unit_count; i++) {
        const struct uncore_unit *unit = &uncore->units[i];
        for (size_t event = 0; unit->cpu->package == package && event < unit->event_count; event++)
            if (unit->quantities[event] == quantity)
                return true;
    }
    return false;
}

static struct uncore_unit *unit_at(struct uncore *uncore, const struct pmu *pmu,
                                   const struct cpu *cpu)
{
    for (size_t i = 0; i < uncore->unit_count; i++)
        if (uncore->units[i].pmu_type == pmu->type && uncore->units[i].cpu == cpu)
            return &uncore->units[i];
    struct uncore_unit *unit = APPEND(uncore->units, uncore->unit_count);
    if (unit)
        *unit = (struct uncore_unit){.pmu_type = pmu->type, .cpu = cpu};
    return unit;
}

static int add_events(struct uncore_unit *unit, const struct pmu *pmu,
                      const struct uncore_recipe *recipe)
{
    int status = 0;
    for (const char *rest = recipe->events; status == 0 && *rest;) {
        size_t count = unit->event_count;
        if (!APPEND(unit->quantities, count) || !APPEND(unit->events, unit->event_count))
            return fail_no_memory();
        unit->quantities[count - 1] = recipe->quantity;
        unit->subtracted |= (uint64_t)(*rest == '-') << (count - 1);
        status = next_event(&rest, pmu, &unit->events[count - 1]);
        unit->events[count - 1].parts[0].weight = recipe->weight;
    }
    return status;
}

int uncore_add(struct uncore *uncore, enum uncore_quantity quantity)
{
    const struct uncore_recipe *recipe = uncore->recipes[quantity];
    const struct machine *machine = uncore->machine;
    struct pmu pmu;
    for (size_t index = 0; next_pmu(uncore, recipe, &index, &pmu);) {
        for (const struct cpu *cpu = machine->cpus; cpu < machine->cpus + machine->cpu_count;
             cpu++) {
            if (!is_read_through(machine, &pmu, cpu) ||
                (quantity == QUEUE_TICKS && package_counts(uncore, cpu->package, quantity)))
                continue;
            struct uncore_unit *unit = unit_at(uncore, &pmu, cpu);
            int status = unit ? add_events(unit, &pmu, recipe) : fail_no_memory();
            if (status < 0)
                return status;
        }
    }
    return 0;
}

int uncore_start(struct uncore *uncore)
{
    int outcome = uncore->unit_count > 0 ? -ENODEV : 0;
    for (size_t i = 0; i < uncore->unit_count; i++) {
        struct uncore_unit *unit = &uncore->units[i];
        for (size_t event = 0; event < unit->event_count; event++)
            unit->events[event].group = unit->event_count <= LARGEST_GROUP;
        int status = counters_open(unit->events, unit->event_count,
                                   (struct counter_target){COUNT_CPU, .cpu = unit->cpu->id},
                                   &unit->counters);
        /* The kernel lists a unit if any package has it, and answers EINVAL for the others. */
        if (status < 0 && status != -EINVAL)
            return status;
        outcome = status == 0 ? 0 : outcome;
    }
    return outcome;
}

void uncore_close(struct uncore *uncore)
{
    for (size_t i = 0; i < uncore->unit_count; i++) {
        counters_close(uncore->units[i].counters);
        free(uncore->units[i].events);
        free(uncore->units[i].quantities);
    }
    free(uncore->units);
    path_list_free(&uncore->pmu_names);
}
