#include "profile/attribution.h"

#include "base/clock.h"
#include "client/energy.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The kernel counts busy time in ticks of 10 ms. */
#define TICK_S 0.01

struct pending_sample {
    int64_t time_ns;
    uint32_t node;
};

static size_t count_until(const struct sample_queue *queue, int64_t time_ns)
{
    size_t count = 0;
    while (count < queue->count && queue->samples[count].time_ns <= time_ns)
        count++;
    return count;
}

static void drop(struct sample_queue *queue, size_t count)
{
    queue->count -= count;
    if (count > 0)
        memmove(queue->samples, queue->samples + count, queue->count * sizeof *queue->samples);
}

void attribution_add_sample(struct attribution *attribution, int64_t time_ns, uint32_t node)
{
    struct pending_sample sample = {time_ns, node};
    while (attribution->tally_count <= node)
        PUSH(attribution->tallies, attribution->tally_count);
    attribution->tallies[node].samples++;
    *PUSH(attribution->for_energy.samples, attribution->for_energy.count) = sample;
    for (size_t i = 0; i < CONTENTION_CAUSES; i++)
        *PUSH(attribution->for_probes[i].samples, attribution->for_probes[i].count) = sample;
}

/* Busy time is rounded to ticks, so what one frame loses the next gains. Without carrying that
 * error over, a program that runs alone would seem to share the machine half of the time. */
void attribution_add_busy(struct attribution *attribution, int64_t time_ns, double busy_s)
{
    struct timed_value last = attribution->busy;
    attribution->busy = (struct timed_value){time_ns, busy_s};
    if (!last.time_ns || time_ns <= last.time_ns)
        return;

    size_t own = count_until(&attribution->for_energy, time_ns) -
                 count_until(&attribution->for_energy, last.time_ns);
    double other_s =
        busy_s - last.value - (double)own * attribution->period_s - attribution->overcount_s;
    attribution->overcount_s = fmin(fmax(-other_s, 0), 2 * TICK_S * (double)attribution->cpu_count);
    attribution->other_s += fmax(other_s, 0);
    attribution->other_cpus = fmax(other_s, 0) / seconds_of(time_ns - last.time_ns);
}

/* Returns the CPU time of other processes between the previous call and `time_ns`. */
static double take_other_s(struct attribution *attribution, int64_t time_ns)
{
    double ahead_s = seconds_of(attribution->busy.time_ns - time_ns);
    double due_s = fmax(attribution->other_s - attribution->other_cpus * ahead_s -
                            attribution->other_attributed_s,
                        0);
    attribution->other_attributed_s += due_s;
    return due_s;
}

static void distribute_energy(struct attribution *attribution, double used_j, double span_s,
                              double other_s)
{
    struct sample_queue *queue = &attribution->for_energy;
    size_t count = count_until(queue, attribution->frame_ns);
    double own_s = (double)count * attribution->period_s,
           present = 1 - attribution->unsampled_s / span_s;
    double capacity_s = span_s * (double)attribution->cpu_count;
    double own_j =
        energy_share(used_j * present, own_s, own_s + other_s * present, capacity_s).value;
    for (size_t i = 0; i < count; i++)
        attribution->tallies[queue->samples[i].node].joules += own_j / (double)count;
    attribution->min_j += energy_share(used_j, own_s, own_s + other_s, capacity_s).low;
    attribution->metered_j += used_j;
}

void attribution_reset_energy(struct attribution *attribution)
{
    for (size_t i = 0; i < attribution->tally_count; i++)
        attribution->tallies[i].joules = 0;
    attribution->metered_j = attribution->min_j = attribution->unsampled_s = 0;
    attribution->energy = (struct timed_value){0};
    attribution->frame_ns = 0;
}

void attribution_add_energy(struct attribution *attribution, int64_t time_ns, double joules)
{
    struct sample_queue *queue = &attribution->for_energy;
    struct timed_value last = attribution->energy;
    size_t count = count_until(queue, time_ns);
    if (count == count_until(queue, attribution->frame_ns))
        attribution->unsampled_s += seconds_of(time_ns - attribution->frame_ns);
    attribution->frame_ns = time_ns;
    if (last.time_ns && joules == last.value)
        return; /* the sensor has not updated; its next step covers this frame too */

    double other_s = take_other_s(attribution, time_ns);
    if (last.time_ns && joules > last.value)
        distribute_energy(attribution, joules - last.value, seconds_of(time_ns - last.time_ns),
                          other_s);
    attribution->energy = (struct timed_value){time_ns, joules};
    attribution->unsampled_s = 0;
    drop(queue, count);
}

void attribution_add_reading(struct attribution *attribution, enum slowdown_cause cause,
                             int64_t time_ns, double reading, double contended)
{
    struct sample_queue *queue = &attribution->for_probes[cause];
    size_t count = count_until(queue, time_ns);
    for (size_t i = 0; i < count; i++) {
        struct reading_sum *stack = &attribution->tallies[queue->samples[i].node].readings[cause];
        stack->samples++;
        stack->sum += reading;
    }
    struct run_readings *run = &attribution->readings[cause];
    run->all.samples += count;
    run->all.sum += (double)count * reading;
    run->contended_sum += (double)count * contended;
    drop(queue, count);
}

void attribution_expire(struct attribution *attribution, int64_t until_ns)
{
    drop(&attribution->for_energy, count_until(&attribution->for_energy, until_ns));
    for (size_t i = 0; i < CONTENTION_CAUSES; i++)
        drop(&attribution->for_probes[i], count_until(&attribution->for_probes[i], until_ns));
}

void attribution_free(struct attribution *attribution)
{
    free(attribution->tallies);
    free(attribution->for_energy.samples);
    for (size_t i = 0; i < CONTENTION_CAUSES; i++)
        free(attribution->for_probes[i].samples);
}
