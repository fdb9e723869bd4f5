/* Keeps whatever runs on another CPU from running for a moment, with a thread that spins there. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

/* Start it zeroed. */
struct cpu_pauser {
    pthread_t thread;
    bool is_started;
    unsigned cpu;
    atomic_uint state; /* a futex */
};

/* If the thread cannot be created, every pause fails. */
void cpu_pauser_start(struct cpu_pauser *pauser);

/* Returns false if the thread does not get that CPU quickly. */
bool cpu_pause(struct cpu_pauser *pauser, unsigned cpu);

/* Returns false if the pause had already ended, as it does by itself within half a millisecond. */
bool cpu_resume(struct cpu_pauser *pauser);

/* Ends the thread. The pauser may be used again. */
void cpu_pauser_stop(struct cpu_pauser *pauser);
