/*
 * A trigger as a plug-in: each event is a signal that a worker sends to itself and then takes.
 *
 *     cc -shared -fPIC $(pkg-config --cflags prony) signals.c -o signals.so
 *     prony trigger --plugin signals.so signals --rate 100k --duration 5s
 */
#include <prony/load.h>

#include <pthread.h>
#include <signal.h>

struct signals {
    sigset_t awaited;
    double taken;
};

static int signals_open(void *state, struct prony_trigger_setup *setup)
{
    struct signals *self = state;
    setup->effects[PRONY_SYSCALLS] = 4;
    sigemptyset(&self->awaited);
    sigaddset(&self->awaited, SIGUSR1);
    return 0;
}

/* Workers block every signal, so this one waits until it is asked for. */
static int64_t signals_fire(void *state, uint64_t count)
{
    struct signals *self = state;
    for (uint64_t sent = 0; sent < count; sent++) {
        int error = pthread_kill(pthread_self(), SIGUSR1);
        if (error)
            return -error;
        self->taken += sigtimedwait(&self->awaited, NULL, &(struct timespec){0}) == SIGUSR1;
    }
    return (int64_t)count;
}

static double signals_count(void *state)
{
    return ((struct signals *)state)->taken;
}

const struct prony_trigger prony_trigger_plugin = {
    .size = sizeof(struct prony_trigger),
    .name = "signals",
    .summary = "signals from a thread to itself",
    .state_size = sizeof(struct signals),
    .open = signals_open,
    .fire = signals_fire,
    .count = signals_count,
    .counted_by = "sigtimedwait",
};
