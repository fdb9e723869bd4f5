#include "top/parts.h"

#include "machine/base_clock.h"
#include "util/alloc.h"

#include <stdlib.h>

/* So that the clocks of CPUs that are all idle still have a mean. */
#define LEAST_WEIGHT 1e-3

static const char *const quantities[DIALS] = {
    [DIAL_BUSY] = "busy_pct", [DIAL_CLOCK] = "clock_mhz", [DIAL_STEAL] = "steal_pct",
    [DIAL_TEMP] = "temp_c",   [DIAL_POWER] = "power_w",   [DIAL_CONTENTION] = "mem_contention_pct",
};

void parts_free(struct parts *parts)
{
    for (size_t kind = 0; kind < SCOPE_KINDS; kind++)
        free(parts->by_scope[kind]);
    free(parts->items);
    free(parts->cpus);
    *parts = (struct parts){0};
}

static struct part *add_part(struct parts *parts, struct scope scope, struct part *parent)
{
    struct part *part = &parts->items[parts->count++];
    *part = (struct part){.scope = scope, .parent = parent};
    while (parts->scope_counts[scope.kind] <= scope.index)
        PUSH(parts->by_scope[scope.kind], parts->scope_counts[scope.kind]);
    return parts->by_scope[scope.kind][scope.index] = part;
}

static int compare_places(const void *a, const void *b)
{
    const struct cpu *left = a, *right = b;
    if (left->package != right->package)
        return left->package - right->package;
    return left->core != right->core ? left->core - right->core : (int)left->id - (int)right->id;
}

static void grow_tree(struct parts *parts, const struct machine *machine)
{
    size_t count = machine->cpu_count, size = count * sizeof *machine->cpus;
    struct cpu *cpus = memcpy(must(malloc(size)), machine->cpus, size);
    qsort(cpus, count, sizeof *cpus, compare_places);
    *parts = (struct parts){
        .items = must(calloc(1 + 3 * count, sizeof *parts->items)),
        .cpus = cpus,
        .cpu_count = count,
    };

    struct part *system = add_part(parts, SYSTEM_SCOPE, NULL), *package = NULL, *core = NULL;
    for (const struct cpu *cpu = cpus; cpu < cpus + count; cpu++) {
        bool new_package = cpu == cpus || cpu->package != cpu[-1].package;
        if (new_package)
            package = add_part(parts, SCOPE(PACKAGE, cpu->package), system);
        if (new_package || cpu->core != cpu[-1].core)
            core = add_part(parts, SCOPE(CORE, cpu->core), package);

        struct part *part = add_part(parts, SCOPE(CPU, cpu->id), core);
        double base_mhz = base_clock_mhz(machine, cpu);
        part->base_mhz = base_mhz > 0 ? base_mhz : NAN;
        for (; part; part = part->parent)
            part->cpu_count++;
    }
}

static bool tree_fits(const struct parts *parts, const struct machine *machine)
{
    for (size_t i = 0; i < parts->cpu_count; i++) {
        const struct cpu *cpu = machine_cpu(machine, parts->cpus[i].id);
        if (!cpu || compare_places(cpu, &parts->cpus[i]) != 0)
            return false;
    }
    return parts->cpu_count == machine->cpu_count;
}

static void take(struct trace *trace, const struct latest_value *meter)
{
    if (meter && (isnan(trace->value) || meter->value > trace->value)) {
        trace->value = meter->value;
        trace->quality = meter->record.quality;
    }
}

static struct part *part_at(const struct parts *parts, enum scope_kind kind, unsigned index)
{
    return index < parts->scope_counts[kind] ? parts->by_scope[kind][index] : NULL;
}

static void take_meters(struct parts *parts, const struct latest_values *latest)
{
    for (size_t i = 0; i < parts->count; i++)
        for (size_t dial = 0; dial < DIALS; dial++)
            parts->items[i].traces[dial].value = NAN;

    for (size_t i = 0; i < latest->count; i++) {
        const struct meter_record *record = &latest->meters[i].record;
        struct part *part = part_at(parts, record->scope, record->scope_index);
        for (size_t dial = 0; part && dial < DIALS; dial++)
            if (strcmp(meter_quantity(record->name), quantities[dial]) == 0)
                take(&part->traces[dial], &latest->meters[i]);
    }
    take(&parts->items->traces[DIAL_POWER], system_power(latest));
}

/* A package with no sensor of its own is as hot as its hottest die. */
static void take_dies(struct parts *parts, const struct latest_values *latest)
{
    for (size_t i = 0; i < parts->cpu_count; i++) {
        const struct cpu *cpu = &parts->cpus[i];
        char name[METER_NAME_SIZE];
        if (i > 0 && cpu->die == cpu[-1].die)
            continue;
        meter_name(name, SCOPE(PACKAGE, cpu->package), quantities[DIAL_TEMP]);
        if (latest_values_find(latest, name))
            continue;
        meter_name(name, SCOPE(DIE, cpu->die), quantities[DIAL_TEMP]);
        take(&parts->by_scope[SCOPE_PACKAGE][cpu->package]->traces[DIAL_TEMP],
             latest_values_find(latest, name));
    }
}

/* A mean of the part's CPUs, or the hottest thing in it, unless it has a meter of its own. */
static void gather(const struct parts *parts, struct part *whole, enum dial dial)
{
    double sum = 0, weights = 0, base_sum = 0, most = NAN;
    enum prony_quality quality = PRONY_MEASURED;
    const struct part *end = parts->items + parts->count;
    for (const struct part *part = whole + 1; part < end && part->scope.kind > whole->scope.kind;
         part++) {
        const struct trace *trace = &part->traces[dial];
        if (isnan(trace->value) || (dial != DIAL_TEMP && part->scope.kind != SCOPE_CPU))
            continue;
        double weight = dial == DIAL_CLOCK ? fmax(part->traces[DIAL_BUSY].value, LEAST_WEIGHT) : 1;
        sum += weight * trace->value;
        base_sum += weight * part->base_mhz;
        weights += weight;
        most = fmax(most, trace->value);
        quality = trace->quality > quality ? trace->quality : quality;
    }
    if (dial == DIAL_CLOCK)
        whole->base_mhz = weights > 0 ? base_sum / weights : NAN;
    if (weights > 0 && isnan(whole->traces[dial].value)) {
        whole->traces[dial].value = dial == DIAL_TEMP ? most : sum / weights;
        whole->traces[dial].quality = quality;
    }
}

void parts_update(struct parts *parts, const struct latest_values *latest)
{
    if (!parts->items || !tree_fits(parts, latest->machine)) {
        parts_free(parts);
        grow_tree(parts, latest->machine);
    }
    take_meters(parts, latest);
    take_dies(parts, latest);

    for (struct part *part = parts->items; part < parts->items + parts->count; part++) {
        for (enum dial dial = 0; part->scope.kind != SCOPE_CPU && dial <= DIAL_TEMP; dial++)
            gather(parts, part, dial);
        for (enum dial dial = 0; dial < DIALS; dial++) {
            struct trace *trace = &part->traces[dial];
            double *peak = &parts->peaks[part->scope.kind][dial];
            trace->past[parts->turns % HISTORY] = (float)trace->value;
            *peak = fmax(*peak, trace->value);
        }
    }
    parts->turns++;
}

double trace_at(const struct parts *parts, const struct trace *trace, size_t age)
{
    return age < parts->turns && age < HISTORY ? trace->past[(parts->turns - 1 - age) % HISTORY]
                                               : NAN;
}

const struct latest_value *system_power(const struct latest_values *latest)
{
    static const char *const names[] = {"system.power_w", "system.platform_power_w",
                                        "system.wall_power_estimate_w"};
    const struct latest_value *meter = NULL;
    for (size_t i = 0; !meter && i < LENGTH(names); i++)
        meter = latest_values_find(latest, names[i]);
    return meter;
}

const struct part *sensed_part(const struct parts *parts, const struct part *part, enum dial dial)
{
    bool is_shared = dial >= DIAL_TEMP && parts->peaks[SCOPE_CPU][dial] == 0;
    return part->scope.kind == SCOPE_CPU && is_shared ? part->parent : part;
}

bool parts_have(const struct parts *parts, enum dial dial)
{
    return dial < DIAL_TEMP || parts->peaks[SCOPE_PACKAGE][dial] > 0 ||
           parts->peaks[SCOPE_CORE][dial] > 0;
}
