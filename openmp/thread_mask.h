/* Replaces a thread's affinity mask, and restores it later. */
#pragma once

#include <sched.h>
#include <stdbool.h>
#include <sys/types.h>

struct thread_mask {
    pid_t id;
    bool is_confined;
    cpu_set_t own, confined;
};

/* The mask as it is now. It is empty on failure. */
bool mask_read(const struct thread_mask *thread, cpu_set_t *mask);

/* A bound thread stays within its own mask if that has any of the chosen CPUs. */
void mask_confine(struct thread_mask *thread, const cpu_set_t *chosen);

/* Confines a confined thread to another CPU, if its own mask has that one. */
bool mask_move_to(struct thread_mask *thread, size_t cpu);

/* Keeps a mask that something else, such as taskset, has set meanwhile. */
void mask_restore(struct thread_mask *thread);
