/* The machine as a tree of packages, cores and CPUs, each with a short history. */
#pragma once

#include "live/latest_values.h"

enum top_metric {
    METRIC_BUSY,
    METRIC_CLOCK,
    METRIC_STEAL,
    METRIC_TEMP,
    METRIC_POWER,
    METRIC_CORE,
    METRIC_CACHE,
    METRIC_CONTENTION,
    METRIC_COUNT
};

enum { HISTORY_LENGTH = 128 };

struct metric_history {
    double value; /* NAN where it is unknown */
    enum prony_quality quality;
    float past[HISTORY_LENGTH]; /* ring buffer, indexed by update_count */
};

struct topology_node {
    struct scope scope;
    struct topology_node *parent;
    size_t cpu_count;
    double base_mhz; /* of several CPUs, weighted as their clock is; NAN where it is unknown */
    struct metric_history metrics[METRIC_COUNT];
};

struct topology_tree {
    struct topology_node
        *items; /* the system, then each package followed by its cores and their CPUs */
    size_t count;
    uint64_t update_count;
    double peaks[SCOPE_KINDS][METRIC_COUNT]; /* 0 if no node of that kind has had the metric */

    struct topology_node **by_scope[SCOPE_KINDS];
    size_t scope_counts[SCOPE_KINDS];
    struct cpu *cpus; /* those that the tree was made for */
    size_t cpu_count;
};

/* Appends the latest values to each history. Start with a zeroed tree. */
void tree_update(struct topology_tree *tree, const struct latest_values *latest);
void tree_free(struct topology_tree *tree);

/* The value `age` updates ago, or NAN. */
double history_at(const struct topology_tree *tree, const struct metric_history *history,
                  size_t age);

/* The preferred meter of the system's power, or NULL. */
const struct latest_value *system_power(const struct latest_values *latest);

/* The node whose sensor covers this one: a CPU has the temperature and power of its core. */
const struct topology_node *sensor_node(const struct topology_tree *tree,
                                        const struct topology_node *node, enum top_metric metric);

/* False for a metric that exists only for the whole system, or not at all. */
bool tree_has_metric(const struct topology_tree *tree, enum top_metric metric);
