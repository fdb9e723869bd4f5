/* Joins the stacks of OpenMP workers to the stack of the thread that began their region, and names
 * the time that threads spend waiting. It works from the samples alone, for libgomp and libomp,
 * which distributions ship without symbols. */
#pragma once

#include "profile/openmp_frames.h"

#define OPENMP_WAIT "[OpenMP wait]"

struct openmp {
    struct process_table *processes;
    struct call_tree *calls;
    uint32_t placeholder; /* the function, for a region whose caller has not been sampled yet */
    struct frame_roles roles;
    struct openmp_team *teams;
    struct openmp_region *regions;
    struct wait_credit *credits;
    size_t team_count, region_count, credit_count;
    struct hash_index by_body, by_call_site, by_position;
};

void openmp_open(struct openmp *openmp, struct process_table *processes);
void openmp_close(struct openmp *openmp);

/* Adds any thread's stack to the call tree under `root`, and returns its leaf. If the thread is
 * waiting, that is OPENMP_WAIT, and *is_waiting is set. */
uint32_t openmp_enter(struct openmp *openmp, struct profiled_thread *thread, uint32_t root,
                      const struct backtrace *trace, bool *is_waiting);

/* The node that a placeholder stands for, or NONE. */
uint32_t openmp_resolve(struct openmp *openmp, uint32_t placeholder);
