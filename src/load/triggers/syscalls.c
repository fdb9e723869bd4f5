#include "prony/load.h"

#include <sys/syscall.h>
#include <unistd.h>

static int syscalls_open(void *state, struct prony_trigger_setup *setup)
{
    (void)state;
    setup->effects[PRONY_INSTRUCTIONS] = 18;
    return 0;
}

static int64_t syscalls_fire(void *state, uint64_t count)
{
    (void)state;
    for (uint64_t call = 0; call < count; call++)
        syscall(SYS_getppid);
    return (int64_t)count;
}

const struct prony_trigger syscalls_trigger = {
    .size = sizeof(struct prony_trigger),
    .name = "syscalls",
    .summary = "system calls that do next to nothing",
    .open = syscalls_open,
    .fire = syscalls_fire,
};
