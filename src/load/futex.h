#pragma once

#include "base/clock.h"

#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NO_DEADLINE INT64_MAX

/* Sleeps while *word is `value`, at most until a monotonic time. It may wake early. */
static inline void futex_doze(atomic_uint *word, unsigned value, int64_t deadline_ns)
{
    struct timespec deadline = timespec_of(deadline_ns);
    syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, value,
            deadline_ns == NO_DEADLINE ? NULL : &deadline, NULL, FUTEX_BITSET_MATCH_ANY);
}

static inline void futex_rouse(atomic_uint *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}
