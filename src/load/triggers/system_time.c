/* Spends kernel time in getrandom, which is pure computation, unprivileged and lock-free. */
#include "load/triggers/busy_loop.h"
#include "prony/load.h"

#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { BUFFER_BYTES = 4096, TYPICAL_CALL_NS = 8000 };

static int system_time_open(void *state, struct prony_trigger_setup *setup)
{
    (void)state;
    setup->effects[PRONY_SYSCALLS] = 1.0 / TYPICAL_CALL_NS;
    setup->effects[PRONY_INSTRUCTIONS] = 100.0 / TYPICAL_CALL_NS;
    return 0;
}

/* A raw system call, since newer C libraries serve getrandom() from the vDSO. */
static void call_getrandom(void *buffer)
{
    syscall(SYS_getrandom, buffer, BUFFER_BYTES, GRND_NONBLOCK);
}

static int64_t system_time_fire(void *buffer, uint64_t ns)
{
    return busy_loop(call_getrandom, buffer, ns);
}

const struct prony_trigger system_time_trigger = {
    .size = sizeof(struct prony_trigger),
    .name = "system-time",
    .summary = "CPU time in the kernel",
    .unit = "ns",
    .state_size = BUFFER_BYTES,
    .open = system_time_open,
    .fire = system_time_fire,
};
