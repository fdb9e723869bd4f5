/* Samples four software events on every CPU at 1 kHz: sample_loop prony|bare SECONDS.
 * Prints the samples taken and the microseconds of CPU for each. */
#include "base/array.h"
#include "machine/perf_access.h"
#include "sampler/sampler.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

static int64_t used_ns(void)
{
    return clock_ns(CLOCK_PROCESS_CPUTIME_ID);
}

static uint64_t sample_with_prony(const struct machine *machine, int64_t span_ns, int64_t *cost_ns)
{
    struct sampler_options options = {
        .interval_ns = MILLISECOND,
        .sources.globs = (const char *[]){"cpu*.cpu_clock_ns", "cpu*.context_switches",
                                          "cpu*.cpu_migrations", "cpu*.page_faults", NULL},
        .sources.events = (const char *[]){"cpu-clock", NULL},
    };
    struct sampler *sampler;
    struct prony_reading reading;
    if (sampler_open(machine, &options, &sampler) < 0 ||
        !prony_board_meter(sampler_board(sampler), 4 * machine->cpu_count - 1))
        exit(EXIT_FAILURE);

    *cost_ns = -used_ns();
    sampler_start(sampler);
    int64_t end_ns = monotonic_ns() + span_ns;
    sleep_until(end_ns);
    if (prony_meter_read(prony_board_meter(sampler_board(sampler), 0), &reading) < 0)
        exit(EXIT_FAILURE);
    *cost_ns += used_ns();
    sampler_close(sampler);

    /* Neither the first frame, nor any that came while this thread overslept. */
    int64_t extra = reading.time_ns > end_ns ? (reading.time_ns - end_ns) / MILLISECOND : 0;
    return reading.sequence - 1 - (uint64_t)extra;
}

static int open_group(int cpu)
{
    static const uint64_t events[] = {PERF_COUNT_SW_CONTEXT_SWITCHES, PERF_COUNT_SW_PAGE_FAULTS,
                                      PERF_COUNT_SW_CPU_MIGRATIONS, PERF_COUNT_SW_CPU_CLOCK};
    int leader = -1;
    for (size_t i = 0; i < LENGTH(events); i++) {
        struct perf_event_attr attributes = {
            .type = PERF_TYPE_SOFTWARE, .config = events[i], .read_format = PERF_FORMAT_GROUP};
        int fd = perf_open(&attributes, -1, cpu, leader, 0);
        if (fd < 0)
            exit(EXIT_FAILURE);
        leader = leader < 0 ? fd : leader;
    }
    return leader;
}

static uint64_t sample_bare(const struct machine *machine, int64_t span_ns, int64_t *cost_ns)
{
    static int groups[8192];
    uint64_t samples = 0, values[8];
    for (size_t i = 0; i < machine->cpu_count; i++)
        groups[i] = open_group((int)machine->cpus[i].id);
    prctl(PR_SET_TIMERSLACK, 1UL);

    *cost_ns = -used_ns();
    int64_t start_ns = monotonic_ns();
    for (int64_t due_ns = MILLISECOND; due_ns <= span_ns; due_ns += MILLISECOND) {
        if (monotonic_ns() - start_ns >= due_ns + MILLISECOND)
            continue;
        sleep_until(start_ns + due_ns);
        for (size_t i = 0; i < machine->cpu_count; i++)
            if (read(groups[i], values, sizeof values) < 0)
                exit(EXIT_FAILURE);
        samples++;
    }
    *cost_ns += used_ns();
    return samples;
}

int main(int argc, char **argv)
{
    struct machine machine;
    if (argc != 3 || machine_open(&machine) < 0)
        return EXIT_FAILURE;
    int64_t span_ns = (int64_t)(strtod(argv[2], NULL) * SECOND), cost_ns;
    uint64_t samples = strcmp(argv[1], "bare") == 0
                           ? sample_bare(&machine, span_ns, &cost_ns)
                           : sample_with_prony(&machine, span_ns, &cost_ns);
    printf("%llu %f\n", (unsigned long long)samples,
           (double)cost_ns / 1e3 / (double)(samples ? samples : 1));
    machine_close(&machine);
    return EXIT_SUCCESS;
}
