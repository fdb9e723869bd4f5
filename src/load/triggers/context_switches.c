/* Futex ping-pong between the worker and a partner thread on its CPU: two switches per round. */
#include "base/error.h"
#include "base/file.h"
#include "base/futex.h"
#include "base/number.h"
#include "prony/load.h"

#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <sys/resource.h>

enum turn { WORKERS_TURN, PARTNERS_TURN, NO_MORE_TURNS };

struct thread_pair {
    atomic_uint turn;
    pthread_t partner;
    bool has_partner;
    int partner_status; /* its /proc status file; getrusage covers only the caller */
};

static unsigned pass_turn(struct thread_pair *pair, enum turn turn)
{
    unsigned next;
    pair->turn = turn;
    futex_wake(&pair->turn);
    while ((next = pair->turn) == turn)
        futex_wait(&pair->turn, turn, NO_DEADLINE);
    return next;
}

static void *partner_main(void *state)
{
    struct thread_pair *pair = state;
    pair->partner_status = open("/proc/thread-self/status", O_RDONLY | O_CLOEXEC);
    while (pass_turn(pair, WORKERS_TURN) == PARTNERS_TURN)
        continue;
    file_close(&pair->partner_status);
    return NULL;
}

static int context_switches_open(void *state, struct prony_trigger_setup *setup)
{
    struct thread_pair *pair = state;
    setup->effects[PRONY_SYSCALLS] = 2;
    setup->effects[PRONY_INSTRUCTIONS] = 60;

    pair->turn = PARTNERS_TURN;
    if ((errno = pthread_create(&pair->partner, NULL, partner_main, pair)) != 0)
        return fail_errno("cannot start a thread");
    pair->has_partner = true;
    while (pair->turn == PARTNERS_TURN)
        futex_wait(&pair->turn, PARTNERS_TURN, NO_DEADLINE);
    return 0;
}

static int64_t context_switches_fire(void *state, uint64_t count)
{
    uint64_t rounds = (count + 1) / 2;
    for (uint64_t round = 0; round < rounds; round++)
        pass_turn(state, PARTNERS_TURN);
    return (int64_t)(2 * rounds);
}

static double context_switches_count(void *state)
{
    char text[8192];
    uint64_t voluntary, involuntary;
    struct rusage own;
    if (file_read_text(((struct thread_pair *)state)->partner_status, text, sizeof text) < 0 ||
        !field_u64(text, "voluntary_ctxt_switches", &voluntary) ||
        !field_u64(text, "nonvoluntary_ctxt_switches", &involuntary) ||
        getrusage(RUSAGE_THREAD, &own) < 0)
        return NAN;
    return (double)(voluntary + involuntary) + (double)(own.ru_nvcsw + own.ru_nivcsw);
}

static void context_switches_close(void *state)
{
    struct thread_pair *pair = state;
    pair->turn = NO_MORE_TURNS;
    futex_wake(&pair->turn);
    if (pair->has_partner)
        pthread_join(pair->partner, NULL);
}

const struct prony_trigger context_switches_trigger = {
    .size = sizeof(struct prony_trigger),
    .name = "context-switches",
    .summary = "switches between two threads on one CPU",
    .state_size = sizeof(struct thread_pair),
    .open = context_switches_open,
    .fire = context_switches_fire,
    .count = context_switches_count,
    .counted_by = "getrusage",
    .close = context_switches_close,
};
