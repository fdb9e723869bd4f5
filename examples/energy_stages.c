/* The energy of two ways to find pi, by EnergyStat.      energy_stages [MILLIONS OF STEPS] */
#include <prony/energystat.h>

#include <stdio.h>
#include <stdlib.h>

static double pi_by_series(long steps)
{
    double sum = 0;
    for (long i = 0; i < steps; i++)
        sum += (i % 2 ? -4.0 : 4.0) / (double)(2 * i + 1);
    return sum;
}

static double pi_by_darts(long steps)
{
    long hits = 0;
    for (long i = 0; i < steps; i++) {
        double x = drand48(), y = drand48();
        hits += x * x + y * y < 1;
    }
    return 4 * (double)hits / (double)steps;
}

int main(int argc, char **argv)
{
    long steps = (argc > 1 ? strtol(argv[1], NULL, 10) : 200) * 1000000;
    if (steps <= 0 || energyDaemonInit(100000000) < 0)
        return EXIT_FAILURE;
    printf("series: %.8f\n", pi_by_series(steps));
    energyDaemonTerm();
    printf("darts: %.8f\n", pi_by_darts(steps));
    energyDaemonTerm();
    return EXIT_SUCCESS;
}
