/* Sets a timer just ahead and polls it, so that its CPU is interrupted but never switches. */
#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "prony/load.h"

#include <sys/timerfd.h>
#include <unistd.h>

#define TIMER_DELAY (2 * MICROSECOND)

static int interrupts_open(void *state, struct prony_trigger_setup *setup)
{
    int *timer = state;
    setup->effects[PRONY_SYSCALLS] = 2;
    setup->effects[PRONY_INSTRUCTIONS] = 200;
    *timer = timerfd_create(CLOCK_MONOTONIC, TFD_NONBLOCK | TFD_CLOEXEC);
    return *timer < 0 ? fail_errno("cannot make a timer") : 0;
}

static int64_t interrupts_fire(void *state, uint64_t count)
{
    const int *timer = state;
    for (uint64_t done = 0, expiries; done < count; done++) {
        int64_t due_ns = monotonic_ns() + TIMER_DELAY;
        if (timerfd_settime(*timer, 0, &(struct itimerspec){.it_value = timespec_of(TIMER_DELAY)},
                            NULL))
            return fail_errno("cannot set a timer");
        while (monotonic_ns() < due_ns)
            continue;
        while (read(*timer, &expiries, sizeof expiries) < 0)
            if (errno != EAGAIN)
                return fail_errno("cannot read a timer");
    }
    return (int64_t)count;
}

static void interrupts_close(void *state)
{
    file_close(state);
}

const struct prony_trigger interrupts_trigger = {
    .size = sizeof(struct prony_trigger),
    .name = "interrupts",
    .summary = "timer interrupts on the worker's CPU",
    .state_size = sizeof(int),
    .open = interrupts_open,
    .fire = interrupts_fire,
    .close = interrupts_close,
};
