/* One parallel region for the whole run, whose loop is serialised by a lock and cannot scale. */
#include <stdint.h>
#include <stdio.h>

enum { STEPS = 1000, ITEMS = 100, SCRAMBLES = 20000 };

int main(void)
{
    uint64_t state = 1;
#pragma omp parallel
    for (int step = 0; step < STEPS; step++) {
#pragma omp for
        for (int item = 0; item < ITEMS; item++) {
#pragma omp critical
            for (int i = 0; i < SCRAMBLES; i++)
                state = (state ^ state >> 31) * UINT64_C(0x9e3779b97f4a7c15) + 1;
        }
    }
    printf("%jx\n", (uintmax_t)state);
    return 0;
}
