/* OpenMP regions of two threads, whose waiting is known. The arguments are a kind, the seconds of
 * one unit of work, and the number of rounds. Each kind waits for a third of its threads' time:
 *
 *     uneven   one thread works for 3 units, and the other for 1
 *     mixed    a region of 1 unit each, and then one in which only the first thread works, for 2
 *     serial   a region of 1 unit each, and then 2 units outside any region
 *
 * It prints two fractions: of its CPU time, what was not work; and of its threads' wall time, what
 * they did not spend working while unbalanced() ran. The second needs a CPU for each thread. */
#include "base/clock.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define FUNCTION     __attribute__((noinline))
#define KEEP_FRAME() __asm__ volatile("")

static int64_t unit_ns, worked_ns, unbalanced_wait_ns;

/* A longer gap between two readings of the clock is time in which the thread was preempted. */
#define LONGEST_STEP (50 * MICROSECOND)

FUNCTION void work(int units)
{
    int64_t done_ns = 0;
    for (int64_t last_ns = monotonic_ns(), now_ns; done_ns < units * unit_ns; last_ns = now_ns) {
        for (volatile int i = 0; i < 200;)
            i = i + 1;
        now_ns = monotonic_ns();
        done_ns += now_ns - last_ns < LONGEST_STEP ? now_ns - last_ns : 0;
    }
#pragma omp atomic
    worked_ns += done_ns;
}

FUNCTION void balanced(void)
{
#pragma omp parallel num_threads(2)
    {
        work(1);
        KEEP_FRAME();
    }
    KEEP_FRAME();
}

FUNCTION void unbalanced(int first_units, int second_units)
{
    int64_t start_ns = monotonic_ns(), busy_ns = 0;
#pragma omp parallel num_threads(2) reduction(+ : busy_ns)
    {
        busy_ns -= monotonic_ns();
        work(omp_get_thread_num() == 0 ? first_units : second_units);
        busy_ns += monotonic_ns();
    }
    unbalanced_wait_ns += 2 * (monotonic_ns() - start_ns) - busy_ns;
}

FUNCTION void alone(void)
{
    work(2);
    KEEP_FRAME();
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return EXIT_FAILURE;
    unit_ns = (int64_t)(strtod(argv[2], NULL) * SECOND);
    int64_t start_ns = monotonic_ns();
    for (long round = 0; round < strtol(argv[3], NULL, 10); round++) {
        if (strcmp(argv[1], "uneven") == 0) {
            unbalanced(round % 2 ? 3 : 1, round % 2 ? 1 : 3);
            continue;
        }
        balanced();
        if (strcmp(argv[1], "mixed") == 0)
            unbalanced(2, 0);
        else
            alone();
    }
    printf("%g %g\n", 1 - (double)worked_ns / (double)clock_ns(CLOCK_PROCESS_CPUTIME_ID),
           (double)unbalanced_wait_ns / (double)(2 * (monotonic_ns() - start_ns)));
    return EXIT_SUCCESS;
}
