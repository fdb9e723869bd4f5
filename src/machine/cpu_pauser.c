#include "machine/cpu_pauser.h"

#include "base/futex.h"
#include "base/thread.h"
#include "machine/cpu_list.h"
#include "machine/sampling_threads.h"

#include <sched.h>

enum { WAITING, REQUESTED, PAUSING, STOPPING };
enum { STACK_SIZE = 256 << 10 };

#define LONGEST_WAIT  (200 * MICROSECOND)
#define LONGEST_PAUSE (400 * MICROSECOND)

static bool change_state(struct cpu_pauser *pauser, unsigned from, unsigned to)
{
    return atomic_compare_exchange_strong(&pauser->state, &from, to);
}

/* Spins until the other thread ends this state. After the limit, ends it and returns false. */
static bool spin_while(struct cpu_pauser *pauser, unsigned state, int64_t limit_ns)
{
    int64_t end_ns = monotonic_ns() + limit_ns;
    while (atomic_load(&pauser->state) == state && monotonic_ns() < end_ns)
        continue;
    return !change_state(pauser, state, WAITING);
}

static void *pause_on_request(void *argument)
{
    struct cpu_pauser *pauser = argument;
    size_t slot = sampling_thread_add();
    request_short_time_slice();
    while (atomic_load(&pauser->state) != STOPPING) {
        if (change_state(pauser, REQUESTED, PAUSING))
            spin_while(pauser, PAUSING, LONGEST_PAUSE);
        futex_wait(&pauser->state, WAITING, NO_DEADLINE);
    }
    sampling_thread_remove(slot);
    return NULL;
}

void cpu_pauser_start(struct cpu_pauser *pauser)
{
    pauser->cpu = MAX_CPUS;
    if (!pauser->is_started)
        pauser->is_started =
            thread_start(&pauser->thread, STACK_SIZE, pause_on_request, pauser) == 0;
}

static bool move_thread(struct cpu_pauser *pauser, unsigned cpu)
{
    if (pauser->is_started && pauser->cpu == cpu)
        return true;
    cpu_set_t set[MAX_CPUS / CPU_SETSIZE] = {0};
    CPU_SET_S(cpu, sizeof set, set);
    bool is_there =
        pauser->is_started && pthread_setaffinity_np(pauser->thread, sizeof set, set) == 0;
    pauser->cpu = is_there ? cpu : MAX_CPUS;
    return is_there;
}

bool cpu_pause(struct cpu_pauser *pauser, unsigned cpu)
{
    if (!move_thread(pauser, cpu))
        return false;
    atomic_store(&pauser->state, REQUESTED);
    futex_wake(&pauser->state);
    return spin_while(pauser, REQUESTED, LONGEST_WAIT);
}

bool cpu_resume(struct cpu_pauser *pauser)
{
    return change_state(pauser, PAUSING, WAITING);
}

void cpu_pauser_stop(struct cpu_pauser *pauser)
{
    if (!pauser->is_started)
        return;
    atomic_store(&pauser->state, STOPPING);
    futex_wake(&pauser->state);
    pthread_join(pauser->thread, NULL);
    *pauser = (struct cpu_pauser){0};
}
