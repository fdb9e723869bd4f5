/* The performance monitoring units (PMUs) that the kernel lists in sysfs, and their event
 * encodings. */
#pragma once

#include "base/sysroot.h"

#define PMU_DIRECTORY "/sys/bus/event_source/devices"

/* The fields of a perf_event_attr that say what to count. */
struct event_code {
    uint32_t type;
    uint64_t config[3];
};

enum { CPU_LIST_SIZE = 512 };

struct pmu {
    char name[64];
    char directory[128];
    uint32_t type;
    char cpus[CPU_LIST_SIZE]; /* where to open its events; empty for any CPU */
    bool is_shared;           /* it counts for several CPUs at once, and never for one task */
};

int pmu_find(const char *name, struct pmu *pmu);

/* The names of all PMUs, in natural order, from one listing of the directory. */
struct path_list pmu_names(void);

bool pmu_has_event(const struct pmu *pmu, const char *event);

/* Encodes an event's name, or terms such as "event=0x04,umask=0x03", or both. */
int pmu_encode(const struct pmu *pmu, const char *terms, struct event_code *code);

/* What one count of a named event is worth, in the kernel's unit for it; 1 if it does not say. */
double pmu_event_scale(const struct pmu *pmu, const char *event);
