/* Futex wait and wake, between the threads of one process. */
#pragma once

#include "base/clock.h"

#include <errno.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <unistd.h>

#define NO_DEADLINE INT64_MAX

/* Sleeps while *word is `value`, and may wake early. True if the monotonic deadline has come. */
static inline bool futex_wait(atomic_uint *word, unsigned value, int64_t deadline_ns)
{
    struct timespec deadline = timespec_of(deadline_ns);
    long status =
        syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, value,
                deadline_ns == NO_DEADLINE ? NULL : &deadline, NULL, FUTEX_BITSET_MATCH_ANY);
    return status < 0 && errno == ETIMEDOUT;
}

static inline void futex_wake(atomic_uint *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX, NULL, NULL, 0);
}
