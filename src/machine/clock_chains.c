#include "machine/clock_chains.h"

#include "arch/probe.h"
#include "base/clock.h"

#include <math.h>

/* Each slice is some 5 us: long against the timer's step, and short enough to escape preemption. */
enum { SIMPLE_TURNS = 240, MULTIPLY_TURNS = 80, SLICES = 2 };

/* A busy SMT sibling can spoil several attempts in a row. */
enum { ATTEMPTS = 5 };

enum { TRUSTED_VOTES = 3, PARALLEL_TURNS = 256 };

enum { SLOWEST_MULTIPLY_CYCLES = 8 };
#define TOLERANCE 0.05

static int64_t time_chain(void (*chain)(uint64_t turns), uint64_t turns)
{
    int64_t start_ns = monotonic_ns();
    chain(turns);
    return monotonic_ns() - start_ns;
}

/* Disturbances only add time, so the fastest slice is the most accurate. Subtracting a run of one
 * iteration cancels the overhead. */
static double step_ns(void (*chain)(uint64_t turns), uint64_t turns)
{
    int64_t shortest_ns = INT64_MAX, overhead_ns = INT64_MAX;
    time_chain(chain, 1);
    for (int slice = 0; slice < SLICES; slice++) {
        int64_t ns = time_chain(chain, 1 + turns);
        shortest_ns = ns < shortest_ns ? ns : shortest_ns;
        ns = time_chain(chain, 1);
        overhead_ns = ns < overhead_ns ? ns : overhead_ns;
    }
    return (double)(shortest_ns - overhead_ns) / (double)(turns * CHAIN_STEPS);
}

double clock_from_steps(double simple_ns, double multiply_ns)
{
    if (!(simple_ns > 0 && multiply_ns > 0))
        return NAN;
    double ratio = multiply_ns / simple_ns, cycles = round(ratio);
    if (cycles < 1 || cycles > SLOWEST_MULTIPLY_CYCLES || fabs(ratio / cycles - 1) > TOLERANCE)
        return NAN;
    return 1e3 / fmin(simple_ns, multiply_ns / cycles);
}

double time_clock_chains(void)
{
    double mhz = NAN;
    for (int attempt = 0; attempt < ATTEMPTS && isnan(mhz); attempt++) {
        double simple_ns = step_ns(arch_simple_chain, SIMPLE_TURNS);
        mhz = clock_from_steps(simple_ns, step_ns(arch_multiply_chain, MULTIPLY_TURNS));
    }
    return mhz;
}

double clock_timer_add(struct clock_timer *timer, double simple_ns, double multiply_ns)
{
    if (!isnan(clock_from_steps(simple_ns, multiply_ns))) {
        int cycles = (int)lround(multiply_ns / simple_ns);
        if (timer->votes == 0)
            timer->multiply_cycles = cycles;
        timer->votes += cycles == timer->multiply_cycles ? 1 : -1;
    }
    return timer->votes > 0 && multiply_ns > 0 ? 1e3 * timer->multiply_cycles / multiply_ns : NAN;
}

double clock_timer_read(struct clock_timer *timer)
{
    double mhz = NAN;
    for (int attempt = 0; attempt < ATTEMPTS && isnan(mhz); attempt++) {
        double simple_ns =
            timer->votes < TRUSTED_VOTES ? step_ns(arch_simple_chain, SIMPLE_TURNS / 2) : NAN;
        mhz = clock_timer_add(timer, simple_ns, step_ns(arch_multiply_chain, MULTIPLY_TURNS / 2));
    }
    return mhz;
}

double time_adds_per_cycle(double mhz)
{
    double add_ns = step_ns(arch_parallel_chains, PARALLEL_TURNS);
    return add_ns > 0 ? 1e3 / (add_ns * mhz) : NAN;
}
