#include "sampler/source_group.h"

#include "base/clock.h"
#include "base/futex.h"
#include "sampler/rollup.h"

#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

enum { STACK_SIZE = 512 << 10 };

static void update_ratio(struct slot *ratio, const struct lane *lane, int64_t now_ns)
{
    struct ratio_point point;
    if (!ratio_point_of(&ratio->record, lane->words, now_ns, &point)) {
        /* A counter may have missed part of a gap, and a rate across it would read low. */
        if (!ratio->denominator && ratio->was_known)
            ratio->has_point = false;
        return;
    }
    if (ratio->has_point)
        slot_set(ratio,
                 ratio_of_points(ratio->record.factor, ratio->numerator->record.scale,
                                 ratio->denominator ? ratio->denominator->record.scale : 1e-9,
                                 ratio->point, point));
    ratio->point = point;
    ratio->has_point = true;
}

static void take_frame(struct lane *lane, enum edge edge)
{
    int64_t now_ns = monotonic_ns();
    for (size_t i = 0; i < lane->slot_count; i++)
        lane->slots[i]->known = false;
    for (size_t i = 0; i < lane->source_count; i++) {
        struct open_source *source = lane->sources[i];
        source->feed.now_ns = now_ns;
        source->feed.edge = edge;
        source->feed.source->sample(&source->feed, source->state);
    }
    /* A slow source has the ring to itself, and so may give the frame a time of its own. */
    if (lane->is_slow && !(now_ns = lane->sources[0]->feed.now_ns))
        return;

    for (size_t i = 0; i < lane->slot_count; i++) {
        struct slot *slot = lane->slots[i];
        if (slot->numerator)
            update_ratio(slot, lane, now_ns);
        else if (slot->feed->source == &rollup_source)
            rollup_update(slot);

        lane->words[i] = slot->known ? slot->word : WORD_UNKNOWN;
        if (slot->known)
            atomic_store_explicit(&slot->last, slot->word, memory_order_relaxed);
        atomic_store_explicit(&slot->was_known, slot->known, memory_order_relaxed);
    }
    ring_write(lane->ring, now_ns, lane->words);
    if (lane->after_frame)
        lane->after_frame(lane->context);
}

void lane_sample(struct lane *lane, enum edge edge)
{
    pthread_mutex_lock(&lane->lock);
    take_frame(lane, edge);
    pthread_mutex_unlock(&lane->lock);
}

/* False if asked to stop first. One system call, where a condition variable would add locking. */
static bool wait_until(struct lane *lane, int64_t time_ns)
{
    while (!atomic_load(&lane->stopping))
        if (futex_doze(&lane->stopping, 0, time_ns))
            return true;
    return false;
}

static void *run(void *argument)
{
    struct lane *lane = argument;
    prctl(PR_SET_NAME, "prony-sampler");
    /* The default slack of 50 us is too much for a short period. */
    if (lane->period_ns < 10 * MILLISECOND)
        prctl(PR_SET_TIMERSLACK, 1UL);

    /* Times are multiples of the period, so nothing drifts. A sample may be late, but one whose
     * whole period has passed is left out: a burst to catch up would only repeat a value. */
    for (int64_t due_ns = lane->origin_ns + lane->period_ns; wait_until(lane, due_ns);) {
        lane_sample(lane, EDGE_NONE);
        int64_t overdue = (monotonic_ns() - due_ns) / lane->period_ns;
        due_ns += (overdue > 1 ? overdue : 1) * lane->period_ns;
    }
    return NULL;
}

int lane_start(struct lane *lane, int64_t origin_ns)
{
    sigset_t all, before;
    pthread_attr_t attributes;
    sigfillset(&all);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);

    lane->origin_ns = origin_ns;
    atomic_store(&lane->stopping, 0);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&lane->thread, &attributes, run, lane);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    pthread_attr_destroy(&attributes);
    lane->running = error == 0;
    return error ? as_failure(error_set_system(-error, "cannot start a sampling thread")) : 0;
}

void lane_ask_to_stop(struct lane *lane)
{
    atomic_store(&lane->stopping, 1);
    futex_rouse(&lane->stopping);
}

void lane_join(struct lane *lane)
{
    if (lane->running)
        pthread_join(lane->thread, NULL);
    lane->running = false;
}
