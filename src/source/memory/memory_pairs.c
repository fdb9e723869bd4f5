#include "source/memory/memory_pairs.h"

#include "base/error.h"

#include <math.h>
#include <stdlib.h>

#define DECAY 0.96 /* so the average spans some 25 pairs */

/* One interrupted round must not decide. */
#define LARGEST_LOG_RATIO 0.7

#define STANDARD_ERRORS   2
#define SUSPECT_LOG_RATIO 0.025

int memory_pairs_open(struct memory_pairs *pairs, const struct machine *machine)
{
    *pairs = (struct memory_pairs){machine, calloc(machine->cpu_count, sizeof *pairs->cpus)};
    return pairs->cpus ? 0 : fail_no_memory();
}

void memory_pairs_close(struct memory_pairs *pairs)
{
    free(pairs->cpus);
}

static double mean_of(const struct pair_average *average)
{
    return average->weight > 0 ? average->sum / average->weight : 0;
}

/* Every other turn goes to the likeliest CPU, so that it is judged quickly on a large machine. */
int memory_pairs_choose(struct memory_pairs *pairs, const struct cpu_time *times, size_t here)
{
    const struct cpu *cpus = pairs->machine->cpus;
    size_t count = pairs->machine->cpu_count;
    int next = NO_INDEX, likeliest = NO_INDEX;
    for (size_t step = 1; step <= count; step++) {
        size_t i = (pairs->next_cpu + step) % count;
        if (!cpu_is_busy(&times[i]))
            pairs->cpus[i] = (struct pair_average){0};
        else if (i != here && cpus[i].allowed) {
            next = next == NO_INDEX ? (int)i : next;
            if (likeliest == NO_INDEX ||
                mean_of(&pairs->cpus[i]) > mean_of(&pairs->cpus[likeliest]))
                likeliest = (int)i;
        }
    }
    if (next == NO_INDEX || pairs->turn++ % 2)
        return likeliest;
    pairs->next_cpu = (size_t)next;
    return next;
}

void memory_pairs_add(struct memory_pairs *pairs, size_t cpu, double beside_ns, double paused_ns)
{
    struct pair_average *average = &pairs->cpus[cpu];
    double log_ratio =
        fmin(fmax(log(beside_ns / paused_ns), -LARGEST_LOG_RATIO), LARGEST_LOG_RATIO);
    average->weight = DECAY * average->weight + 1;
    average->sum = DECAY * average->sum + log_ratio;
    average->squares = DECAY * average->squares + log_ratio * log_ratio;
}

double memory_pairs_slowdown(const struct memory_pairs *pairs)
{
    double worst = 0;
    for (size_t i = 0; i < pairs->machine->cpu_count; i++) {
        const struct pair_average *average = &pairs->cpus[i];
        if (average->weight < LEAST_PAIRS - 0.5)
            continue;
        double mean = mean_of(average);
        double variance = fmax(average->squares / average->weight - mean * mean, 0);
        if (mean > STANDARD_ERRORS * sqrt(variance / (average->weight - 1)))
            worst = fmax(worst, mean);
    }
    return expm1(worst);
}

bool memory_pairs_have_suspect(const struct memory_pairs *pairs)
{
    for (size_t i = 0; i < pairs->machine->cpu_count; i++) {
        const struct pair_average *average = &pairs->cpus[i];
        if (average->weight > 0 &&
            (average->weight < LEAST_PAIRS || mean_of(average) > SUSPECT_LOG_RATIO))
            return true;
    }
    return false;
}
