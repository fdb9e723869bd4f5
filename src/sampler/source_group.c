#include "sampler/source_group.h"

#include "base/clock.h"
#include "base/futex.h"
#include "base/thread.h"
#include "machine/sampling_threads.h"
#include "sampler/probe_scheduler.h"
#include "sampler/rollup.h"

#include <stdlib.h>
#include <sys/prctl.h>

enum { STACK_SIZE = 512 << 10 };

int source_group_open(struct source_group *group)
{
    for (size_t i = 0; i < group->source_count; i++)
        group->sources[i]->context.thread = group;

    const struct source_context *first = &group->sources[0]->context;
    int status = first->probe ? probe_scheduler_open(first->machine, first->options, &group->lock,
                                                     &group->probes)
                              : 0;
    for (size_t i = 0; status == 0 && group->probes && i < group->source_count; i++)
        status = probe_scheduler_add(group->probes, group->sources[i]->context.probe,
                                     group->sources[i]->state);
    return status;
}

void source_group_close(struct source_group *group)
{
    probe_scheduler_close(group->probes);
    free(group->sources);
    free(group->slots);
    free(group->words);
}

static void update_ratio(struct slot *ratio, const struct source_group *group, int64_t now_ns,
                         enum edge edge)
{
    struct ratio_point point;
    if (!ratio_point_of(&ratio->record, group->words, now_ns, &point)) {
        /* A counter may have missed part of a gap, and a rate across it would read low. */
        if (!ratio->denominator && ratio->was_known)
            ratio->has_point = false;
        return;
    }
    /* The last frame may come just after the one before, which would make a rate mostly noise. */
    bool is_too_short =
        edge == EDGE_LAST && !ratio->denominator && ratio->was_known &&
        point.denominator - ratio->point.denominator < (uint64_t)group->period_ns / 2;
    if (ratio->has_point && !is_too_short)
        slot_set(ratio,
                 ratio_of_points(ratio->record.factor, ratio->numerator->record.scale,
                                 ratio->denominator ? ratio->denominator->record.scale : 1e-9,
                                 ratio->point, point));
    ratio->point = point;
    ratio->has_point = true;
}

static void take_frame(struct source_group *group, enum edge edge)
{
    int64_t now_ns = monotonic_ns();
    if (group->probes)
        probe_scheduler_before_frame(group->probes, edge);
    for (size_t i = 0; i < group->slot_count; i++)
        group->slots[i]->known = false;
    for (size_t i = 0; i < group->source_count; i++) {
        struct open_source *source = group->sources[i];
        source->context.now_ns = now_ns;
        source->context.edge = edge;
        source->context.source->sample(&source->context, source->state);
    }
    /* A slow source has the ring to itself, and so may give the frame a time of its own. */
    if (group->is_slow && !(now_ns = group->sources[0]->context.now_ns))
        return;

    for (size_t i = 0; i < group->slot_count; i++) {
        struct slot *slot = group->slots[i];
        if (slot->numerator)
            update_ratio(slot, group, now_ns, edge);
        else if (slot->context->source == &rollup_source)
            rollup_update(slot);

        group->words[i] = slot->known ? slot->word : WORD_UNKNOWN;
        if (slot->known)
            atomic_store_explicit(&slot->last, slot->word, memory_order_relaxed);
        atomic_store_explicit(&slot->was_known, slot->known, memory_order_relaxed);
    }
    ring_write(group->ring, now_ns, group->words);
    if (group->after_frame)
        group->after_frame(group->after_frame_argument);
}

void source_group_sample(struct source_group *group, enum edge edge)
{
    pthread_mutex_lock(&group->lock);
    take_frame(group, edge);
    pthread_mutex_unlock(&group->lock);
}

/* False if asked to stop first. One system call, where a condition variable would add locking. */
static bool wait_until(struct source_group *group, int64_t time_ns)
{
    while (!atomic_load(&group->stopping))
        if (futex_wait(&group->stopping, 0, time_ns))
            return true;
    return false;
}

/* The same, but visits the CPUs whenever the probes are due. */
static bool probe_until(struct source_group *group, int64_t time_ns)
{
    for (int64_t due_ns;
         group->probes && (due_ns = probe_scheduler_due(group->probes)) < time_ns;) {
        if (!wait_until(group, due_ns))
            return false;
        probe_scheduler_visit(group->probes);
    }
    return wait_until(group, time_ns);
}

static void *run(void *argument)
{
    struct source_group *group = argument;
    size_t slot = sampling_thread_add();
    prctl(PR_SET_NAME, "prony-sampler");
    /* The default slack of 50 us is too much for a short period. */
    if (group->period_ns < 10 * MILLISECOND)
        prctl(PR_SET_TIMERSLACK, 1UL);

    /* Times are multiples of the period, so nothing drifts. A sample may be late, but one whose
     * whole period has passed is left out: a burst to catch up would only repeat a value. */
    for (int64_t due_ns = group->origin_ns + group->period_ns; probe_until(group, due_ns);) {
        source_group_sample(group, EDGE_NONE);
        int64_t overdue = (monotonic_ns() - due_ns) / group->period_ns;
        due_ns += (overdue > 1 ? overdue : 1) * group->period_ns;
    }
    sampling_thread_remove(slot);
    return NULL;
}

int source_group_start(struct source_group *group, int64_t origin_ns)
{
    group->origin_ns = origin_ns;
    atomic_store(&group->stopping, 0);
    int status = thread_start(&group->thread, STACK_SIZE, run, group);
    group->running = status == 0;
    return status < 0 ? as_failure(error_set_system(status, "cannot start a sampling thread")) : 0;
}

void source_group_request_stop(struct source_group *group)
{
    atomic_store(&group->stopping, 1);
    futex_wake(&group->stopping);
}

void source_group_join(struct source_group *group)
{
    if (group->running)
        pthread_join(group->thread, NULL);
    group->running = false;
}
