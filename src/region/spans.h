/* Tells the `prony log` that runs this program when each region ran, and what it used. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The variable holds the path of a memfd with this name. Each process appends whole spans. */
#define SPAN_SINK_VARIABLE "PRONY_REGION_SPANS"
#define SPAN_SINK_NAME     "prony-region-spans-1"

/* A period in which a region was open, apart from short gaps. Its path follows, unterminated. */
struct span_record {
    int64_t start_ns, end_ns; /* by CLOCK_MONOTONIC */
    int64_t wall_ns, cpu_ns;  /* as in the region's results */
    double joules;            /* NAN if unknown */
    int32_t pid;
    uint16_t depth;
    uint16_t is_estimate;
    uint64_t path_size;
};

struct region_stats;

/* The caller of each of these holds the accounting lock. They do nothing without a listener. */

void spans_open(void);

/* Adds the interval that is being closed, in which the region was open from `start_ns`. */
void spans_add(const struct region_stats *region, int64_t start_ns);

/* Gives the spans their part of an energy reading, and sends those that are complete. */
void spans_attribute(double joules_per_weight, bool is_estimate, int64_t now_ns);

/* At the end of the process. */
void spans_send_all(void);

/* In the child of a fork. */
void spans_reset(void);
