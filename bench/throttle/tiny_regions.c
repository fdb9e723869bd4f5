/* Prints the nanoseconds for a call of a region that does nothing, in its quickest batch. */
#include <stdio.h>
#include <time.h>

enum { BATCHES = 20, CALLS = 2000 };

int main(void)
{
    double quickest = 1e9;
    for (int batch = 0; batch < BATCHES; batch++) {
        struct timespec start, end;
        clock_gettime(CLOCK_MONOTONIC, &start);
        for (int i = 0; i < CALLS; i++) {
#pragma omp parallel
            __asm__ volatile("");
        }
        clock_gettime(CLOCK_MONOTONIC, &end);
        double ns =
            (double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec);
        quickest = ns < quickest ? ns : quickest;
    }
    printf("%.1f\n", quickest / CALLS);
    return 0;
}
