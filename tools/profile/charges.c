#include "profile/charges.h"

#include "base/clock.h"
#include "measure/thresholds.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The kernel counts busy time in ticks of 10 ms. */
#define TICK_S 0.01

struct waiting_sample {
    int64_t time_ns;
    uint32_t node;
};

static size_t count_until(const struct backlog *backlog, int64_t time_ns)
{
    size_t count = 0;
    while (count < backlog->count && backlog->samples[count].time_ns <= time_ns)
        count++;
    return count;
}

static void drop(struct backlog *backlog, size_t count)
{
    backlog->count -= count;
    if (count > 0)
        memmove(backlog->samples, backlog->samples + count,
                backlog->count * sizeof *backlog->samples);
}

void charges_sample(struct charges *charges, int64_t time_ns, uint32_t node)
{
    struct waiting_sample sample = {time_ns, node};
    charges->calls->nodes[node].samples++;
    *PUSH(charges->for_energy.samples, charges->for_energy.count) = sample;
    *PUSH(charges->for_memory.samples, charges->for_memory.count) = sample;
}

/* What a tick's rounding takes from one frame it gives to the next. Unless that is carried over,
 * a program that runs alone seems to have company half of the time. */
void charges_busy(struct charges *charges, int64_t time_ns, double busy_s)
{
    struct level last = charges->busy;
    charges->busy = (struct level){time_ns, busy_s};
    if (!last.time_ns || time_ns <= last.time_ns)
        return;

    size_t own = count_until(&charges->for_energy, time_ns) -
                 count_until(&charges->for_energy, last.time_ns);
    double other_s = busy_s - last.value - (double)own * charges->period_s - charges->overcount_s;
    charges->overcount_s = fmin(fmax(-other_s, 0), 2 * TICK_S * (double)charges->cpu_count);
    charges->other_s += fmax(other_s, 0);
    charges->other_cpus = fmax(other_s, 0) / seconds_of(time_ns - last.time_ns);
}

/* The CPU time of other work, from the last call until then. */
static double take_other_s(struct charges *charges, int64_t time_ns)
{
    double ahead_s = seconds_of(charges->busy.time_ns - time_ns);
    double due_s = fmax(charges->other_s - charges->other_cpus * ahead_s - charges->shared_s, 0);
    charges->shared_s += due_s;
    return due_s;
}

static void share_out(struct charges *charges, double used_j, double span_s, double other_s)
{
    struct backlog *backlog = &charges->for_energy;
    size_t count = count_until(backlog, charges->frame_ns);
    double own_s = (double)count * charges->period_s, present = 1 - charges->absent_s / span_s;
    for (size_t i = 0; i < count; i++)
        charges->calls->nodes[backlog->samples[i].node].joules +=
            used_j * present * charges->period_s / (own_s + other_s * present);
    if (count > 0)
        charges->least_j +=
            used_j * own_s / fmax(own_s + other_s, span_s * (double)charges->cpu_count);
    charges->metered_j += used_j;
}

void charges_energy(struct charges *charges, int64_t time_ns, double joules)
{
    struct backlog *backlog = &charges->for_energy;
    struct level last = charges->energy;
    size_t count = count_until(backlog, time_ns);
    if (count == count_until(backlog, charges->frame_ns))
        charges->absent_s += seconds_of(time_ns - charges->frame_ns);
    charges->frame_ns = time_ns;
    if (last.time_ns && joules == last.value)
        return; /* a sensor that is slower than our frames: its next step is for all of them */

    double other_s = take_other_s(charges, time_ns);
    if (last.time_ns && joules > last.value)
        share_out(charges, joules - last.value, seconds_of(time_ns - last.time_ns), other_s);
    charges->energy = (struct level){time_ns, joules};
    charges->absent_s = 0;
    drop(backlog, count);
}

/* A sample gets the mean of the probes on either side of it. */
void charges_latency(struct charges *charges, int64_t time_ns, double latency_ns, double quiet_ns)
{
    struct backlog *backlog = &charges->for_memory;
    struct node *nodes = charges->calls->nodes;
    double mean_ns =
        charges->latency.time_ns ? (charges->latency.value + latency_ns) / 2 : latency_ns;
    size_t count = count_until(backlog, time_ns);
    for (size_t i = 0; i < count; i++) {
        struct node *twin = &nodes[nodes[backlog->samples[i].node].twin];
        twin->probed++;
        twin->latency_ns += mean_ns;
    }
    charges->probed += count;
    charges->latency_ns += (double)count * mean_ns;
    charges->quiet_ns += (double)count * quiet_ns;
    charges->latency = (struct level){time_ns, latency_ns};
    drop(backlog, count);
}

void charges_expire(struct charges *charges, int64_t until_ns)
{
    drop(&charges->for_energy, count_until(&charges->for_energy, until_ns));
    drop(&charges->for_memory, count_until(&charges->for_memory, until_ns));
}

/* On a shared host memory is never quiet, and to weigh by all of its waiting would only rank the
 * functions by time again. So the run's own mean is taken as usual, unless that is contended. */
double charges_usual_ns(const struct charges *charges)
{
    double contended_ns = charges->quiet_ns / (1 - CONTENDED_PCT / 100);
    return charges->probed ? fmin(charges->latency_ns, contended_ns) / (double)charges->probed
                           : NAN;
}

/* The mean comes first and the comparison after, so that the probe's noise cancels. */
double contended_share(const struct call_tree *calls, uint32_t node, double usual_ns)
{
    const struct node *twin = &calls->nodes[calls->nodes[node].twin];
    return twin->probed ? fmax(1 - usual_ns * (double)twin->probed / twin->latency_ns, 0) : 0;
}

void charges_free(struct charges *charges)
{
    free(charges->for_energy.samples);
    free(charges->for_memory.samples);
}
