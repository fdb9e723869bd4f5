/* The kernel's random numbers are arithmetic that any user may ask for, and that takes no lock. */
#include "load/burn.h"
#include "prony/load.h"

#include <sys/random.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PIECE_BYTES = 4096, TYPICAL_PIECE_NS = 8000 };

static int system_time_open(void *state, struct prony_trigger_setup *setup)
{
    (void)state;
    setup->effects[PRONY_SYSCALLS] = 1.0 / TYPICAL_PIECE_NS;
    setup->effects[PRONY_INSTRUCTIONS] = 100.0 / TYPICAL_PIECE_NS;
    return 0;
}

/* Not getrandom(), which a newer C library answers without entering the kernel. */
static void draw(void *piece)
{
    syscall(SYS_getrandom, piece, PIECE_BYTES, GRND_NONBLOCK);
}

static int64_t system_time_fire(void *piece, uint64_t ns)
{
    return burn(draw, piece, ns);
}

const struct prony_trigger system_time_trigger = {
    .size = sizeof(struct prony_trigger),
    .name = "system-time",
    .summary = "CPU time in the kernel",
    .unit = "ns",
    .state_size = PIECE_BYTES,
    .open = system_time_open,
    .fire = system_time_fire,
};
