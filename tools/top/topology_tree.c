#include "top/topology_tree.h"

#include "client/energy.h"
#include "machine/base_clock.h"
#include "util/alloc.h"

#include <stdlib.h>

/* So that the clocks of CPUs that are all idle still have a mean. */
#define MIN_WEIGHT 1e-3

static const char *const quantities[METRIC_COUNT] = {
    [METRIC_BUSY] = "busy_pct",
    [METRIC_CLOCK] = "clock_mhz",
    [METRIC_STEAL] = "steal_pct",
    [METRIC_TEMP] = "temp_c",
    [METRIC_POWER] = "power_w",
    [METRIC_CORE] = "core_contention_pct",
    [METRIC_CACHE] = "cache_contention_pct",
    [METRIC_CONTENTION] = "mem_contention_pct",
};

void tree_free(struct topology_tree *tree)
{
    for (size_t kind = 0; kind < SCOPE_KINDS; kind++)
        free(tree->by_scope[kind]);
    free(tree->items);
    free(tree->cpus);
    *tree = (struct topology_tree){0};
}

static struct topology_node *add_node(struct topology_tree *tree, struct scope scope,
                                      struct topology_node *parent)
{
    struct topology_node *node = &tree->items[tree->count++];
    *node = (struct topology_node){.scope = scope, .parent = parent};
    while (tree->scope_counts[scope.kind] <= scope.index)
        PUSH(tree->by_scope[scope.kind], tree->scope_counts[scope.kind]);
    return tree->by_scope[scope.kind][scope.index] = node;
}

static int compare_topology_order(const void *a, const void *b)
{
    const struct cpu *left = a, *right = b;
    if (left->package != right->package)
        return left->package - right->package;
    return left->core != right->core ? left->core - right->core : (int)left->id - (int)right->id;
}

static void build_tree(struct topology_tree *tree, const struct machine *machine)
{
    size_t count = machine->cpu_count, size = count * sizeof *machine->cpus;
    struct cpu *cpus = memcpy(must(malloc(size)), machine->cpus, size);
    qsort(cpus, count, sizeof *cpus, compare_topology_order);
    *tree = (struct topology_tree){
        .items = must(calloc(1 + 3 * count, sizeof *tree->items)),
        .cpus = cpus,
        .cpu_count = count,
    };

    struct topology_node *system = add_node(tree, SYSTEM_SCOPE, NULL), *package = NULL,
                         *core = NULL;
    for (const struct cpu *cpu = cpus; cpu < cpus + count; cpu++) {
        bool new_package = cpu == cpus || cpu->package != cpu[-1].package;
        if (new_package)
            package = add_node(tree, SCOPE(PACKAGE, cpu->package), system);
        if (new_package || cpu->core != cpu[-1].core)
            core = add_node(tree, SCOPE(CORE, cpu->core), package);

        struct topology_node *node = add_node(tree, SCOPE(CPU, cpu->id), core);
        double base_mhz = base_clock_mhz(machine, cpu);
        node->base_mhz = base_mhz > 0 ? base_mhz : NAN;
        for (; node; node = node->parent)
            node->cpu_count++;
    }
}

static bool tree_matches(const struct topology_tree *tree, const struct machine *machine)
{
    for (size_t i = 0; i < tree->cpu_count; i++) {
        const struct cpu *cpu = machine_cpu(machine, tree->cpus[i].id);
        if (!cpu || compare_topology_order(cpu, &tree->cpus[i]) != 0)
            return false;
    }
    return tree->cpu_count == machine->cpu_count;
}

static void keep_max(struct metric_history *history, const struct latest_value *meter)
{
    if (meter && (isnan(history->value) || meter->value > history->value)) {
        history->value = meter->value;
        history->quality = meter->record.quality;
    }
}

static struct topology_node *node_at(const struct topology_tree *tree, enum scope_kind kind,
                                     unsigned index)
{
    return index < tree->scope_counts[kind] ? tree->by_scope[kind][index] : NULL;
}

static void read_meters(struct topology_tree *tree, const struct latest_values *latest)
{
    for (size_t i = 0; i < tree->count; i++)
        for (size_t metric = 0; metric < METRIC_COUNT; metric++)
            tree->items[i].metrics[metric].value = NAN;

    for (size_t i = 0; i < latest->count; i++) {
        const struct meter_record *record = &latest->meters[i].record;
        struct topology_node *node = node_at(tree, record->scope, record->scope_index);
        for (size_t metric = 0; node && metric < METRIC_COUNT; metric++)
            if (strcmp(meter_quantity(record->name), quantities[metric]) == 0)
                keep_max(&node->metrics[metric], &latest->meters[i]);
    }
    keep_max(&tree->items->metrics[METRIC_POWER], system_power(latest));
}

/* A package with no sensor of its own is as hot as its hottest die. */
static void read_die_temperatures(struct topology_tree *tree, const struct latest_values *latest)
{
    for (size_t i = 0; i < tree->cpu_count; i++) {
        const struct cpu *cpu = &tree->cpus[i];
        char name[METER_NAME_SIZE];
        if (i > 0 && cpu->die == cpu[-1].die)
            continue;
        meter_name(name, SCOPE(PACKAGE, cpu->package), quantities[METRIC_TEMP]);
        if (latest_values_find(latest, name))
            continue;
        meter_name(name, SCOPE(DIE, cpu->die), quantities[METRIC_TEMP]);
        keep_max(&tree->by_scope[SCOPE_PACKAGE][cpu->package]->metrics[METRIC_TEMP],
                 latest_values_find(latest, name));
    }
}

/* A node with no meter of its own gets the mean of its CPUs, or the maximum for temperature. */
static void aggregate_children(const struct topology_tree *tree, struct topology_node *root,
                               enum top_metric metric)
{
    double sum = 0, weights = 0, base_sum = 0, max = NAN;
    enum prony_quality quality = PRONY_MEASURED;
    const struct topology_node *end = tree->items + tree->count;
    for (const struct topology_node *node = root + 1;
         node < end && node->scope.kind > root->scope.kind; node++) {
        const struct metric_history *history = &node->metrics[metric];
        if (isnan(history->value) || (metric != METRIC_TEMP && node->scope.kind != SCOPE_CPU))
            continue;
        double weight = metric == METRIC_CLOCK || metric == METRIC_CORE
                            ? fmax(node->metrics[METRIC_BUSY].value, MIN_WEIGHT)
                            : 1;
        sum += weight * history->value;
        base_sum += weight * node->base_mhz;
        weights += weight;
        max = fmax(max, history->value);
        quality = history->quality > quality ? history->quality : quality;
    }
    if (metric == METRIC_CLOCK)
        root->base_mhz = weights > 0 ? base_sum / weights : NAN;
    if (weights > 0 && isnan(root->metrics[metric].value)) {
        root->metrics[metric].value = metric == METRIC_TEMP ? max : sum / weights;
        root->metrics[metric].quality = quality;
    }
}

void tree_update(struct topology_tree *tree, const struct latest_values *latest)
{
    if (!tree->items || !tree_matches(tree, latest->machine)) {
        tree_free(tree);
        build_tree(tree, latest->machine);
    }
    read_meters(tree, latest);
    read_die_temperatures(tree, latest);

    for (struct topology_node *node = tree->items; node < tree->items + tree->count; node++) {
        for (enum top_metric metric = 0; metric < METRIC_COUNT; metric++) {
            if (node->scope.kind != SCOPE_CPU && (metric <= METRIC_TEMP || metric == METRIC_CORE))
                aggregate_children(tree, node, metric);
            struct metric_history *history = &node->metrics[metric];
            double *peak = &tree->peaks[node->scope.kind][metric];
            history->past[tree->update_count % HISTORY_LENGTH] = (float)history->value;
            *peak = fmax(*peak, history->value);
        }
    }
    tree->update_count++;
}

double history_at(const struct topology_tree *tree, const struct metric_history *history,
                  size_t age)
{
    return age < tree->update_count && age < HISTORY_LENGTH
               ? history->past[(tree->update_count - 1 - age) % HISTORY_LENGTH]
               : NAN;
}

static bool has_value(const void *latest, const char *name)
{
    return latest_values_find(latest, name) != NULL;
}

const struct latest_value *system_power(const struct latest_values *latest)
{
    return latest_values_find(latest, energy_meters[choose_energy(has_value, latest)].power);
}

const struct topology_node *sensor_node(const struct topology_tree *tree,
                                        const struct topology_node *node, enum top_metric metric)
{
    bool is_shared = metric >= METRIC_TEMP && tree->peaks[SCOPE_CPU][metric] == 0;
    return node->scope.kind == SCOPE_CPU && is_shared ? node->parent : node;
}

bool tree_has_metric(const struct topology_tree *tree, enum top_metric metric)
{
    return metric < METRIC_TEMP || tree->peaks[SCOPE_PACKAGE][metric] > 0 ||
           tree->peaks[SCOPE_CORE][metric] > 0;
}
