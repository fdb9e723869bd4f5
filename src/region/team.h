/* Nests the regions of other threads in the region that the main thread has open around them. */
#pragma once

#include "region/accounting.h"

#include <string.h>

/* NULL in a program that has no OpenMP runtime. */
int omp_get_level(void) __attribute__((weak));
int omp_get_thread_num(void) __attribute__((weak));

static inline bool is_in_openmp_team(void)
{
    return omp_get_level && omp_get_level() > 0;
}

/* The acquire pairs with the release below, so that a new region's name is visible. */
static inline struct region_stats *team_outer_region(void)
{
    return atomic_load_explicit(&accounting.outer_region, memory_order_acquire);
}

static inline bool region_is_in_team(const struct region_stats *region)
{
    return atomic_load_explicit(&region->is_in_team, memory_order_relaxed);
}

/* What the main thread begins as one of a team is not around that team. */
static inline void team_main_enters(struct region_stats *region)
{
    if (team_outer_region() == region->parent && !region_is_in_team(region) && !is_in_openmp_team())
        atomic_store_explicit(&accounting.outer_region, region, memory_order_release);
}

static inline void team_main_leaves(const struct region_stats *region)
{
    if (team_outer_region() == region)
        atomic_store_explicit(&accounting.outer_region, region->parent, memory_order_release);
}

/* The parent of the region `name`, for another thread that has no region open. Without OpenMP, the
 * main thread learns only afterwards that a region was the team's, so those are passed over here.
 */
static inline struct region_stats *team_parent_of(const char *name)
{
    struct region_stats *parent = team_outer_region();
    for (const struct region_stats *open = parent; open->parent; open = open->parent)
        if (region_is_in_team(open) || strcmp(open->name, name) == 0)
            parent = open->parent;
    return parent;
}
