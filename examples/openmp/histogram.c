/* A subject for `prony throttle`: one loop is all contention for a lock, and the other scales. */
#include <stdio.h>
#include <stdlib.h>

enum { STEPS = 400, POINTS = 200000, BINS = 256 };

static long bins[BINS];

static void count_points(int step)
{
#pragma omp parallel for
    for (unsigned point = 0; point < POINTS; point++) {
        unsigned bin = (point * 2654435761U + (unsigned)step) % BINS;
#pragma omp critical
        bins[bin]++;
    }
}

static double integrate(int step)
{
    double sum = 0;
#pragma omp parallel for reduction(+ : sum)
    for (int i = 0; i < 20 * POINTS; i++)
        sum += 1.0 / (1 + i + step);
    return sum;
}

int main(int argc, char **argv)
{
    long steps = argc > 1 ? strtol(argv[1], NULL, 10) : STEPS;
    double sum = 0;
    for (int step = 0; step < steps; step++) {
        count_points(step);
        sum += integrate(step);
    }
    printf("%ld %.3f\n", bins[0], sum);
    return 0;
}
