/* A lock-free hash table of the call sites at which the program enters its OpenMP runtime. */
#pragma once

#include "runtime.h"

struct parallel_region;

struct call_site {
    const void *code;
    const struct omp_runtime *runtime;
    struct parallel_region *_Atomic region; /* NULL until it runs as an outermost region */
    struct call_site *next;
};

struct call_site *site_at(const void *code, enum openmp_abi abi);

/* For the child of a fork, which registers its own regions. */
void reset_regions_after_fork(void);
