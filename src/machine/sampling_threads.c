#include "machine/sampling_threads.h"

#include <pthread.h>
#include <stdatomic.h>

static _Atomic clockid_t clocks[MAX_SAMPLING_THREADS];

size_t sampling_thread_add(void)
{
    clockid_t own = 0;
    pthread_getcpuclockid(pthread_self(), &own);
    size_t slot = 0;
    while (slot < MAX_SAMPLING_THREADS &&
           !atomic_compare_exchange_strong(&clocks[slot], &(clockid_t){0}, own))
        slot++;
    return slot;
}

void sampling_thread_remove(size_t slot)
{
    if (slot < MAX_SAMPLING_THREADS)
        clocks[slot] = 0;
}

clockid_t sampling_thread_clock(size_t slot)
{
    return clocks[slot];
}

void sampling_threads_forget(void)
{
    for (size_t slot = 0; slot < MAX_SAMPLING_THREADS; slot++)
        clocks[slot] = 0;
}
