/* A meter is SCOPE.NAME_UNIT. */
#pragma once

#include "board/format.h"

#include <stdbool.h>

struct scope {
    enum scope_kind kind;
    unsigned index; /* for the kinds that are numbered */
};

#define SCOPE(kind, number) ((struct scope){SCOPE_##kind, (unsigned)(number)})
#define SYSTEM_SCOPE        SCOPE(SYSTEM, 0)

const char *scope_name(enum scope_kind kind);
bool scope_is_numbered(enum scope_kind kind);

/* Whether it is a set of CPUs, whose meters add up to the system's meters of the same name. */
bool scope_is_cpu_part(enum scope_kind kind);

/* The GPUs have totals of their own, which are never part of system.energy_j. */
#define GPU_TOTAL_ENERGY "system.accelerator_energy_j"
#define GPU_TOTAL_POWER  "system.accelerator_power_w"

/* Whether it is one GPU's meter, or one of those totals. */
bool is_gpu_meter(const struct meter_record *record);

const char *kind_name(enum prony_kind kind);
const char *quality_name(enum prony_quality quality);

/* "cpu3.clock_mhz" from its parts. False if it is too long. */
bool meter_name(char name[METER_NAME_SIZE], struct scope scope, const char *quantity);

/* "clock_mhz" of "cpu3.clock_mhz". */
const char *meter_quantity(const char *name);

/* "MHz" for a name that ends in _mhz; empty for a plain count. */
const char *unit_of_name(const char *name);

/* Whether `text` is not empty and has only letters, digits, '_', '-' and those in `extra`. */
bool is_plain_name(const char *text, const char *extra);

/* Starts the record of a measured gauge, with its name, scope and unit. */
bool meter_record_init(struct meter_record *record, struct scope scope, const char *quantity);

/* Natural order, for qsort() and bsearch(). Each is a name, or starts with a meter_record. */
int compare_meter_names(const void *a, const void *b);
