/* Keeps a CPU busy for some seconds, and prints its clock in MHz. It shares nothing with the probe:
 * a chain of exclusive-ors and rotations in C, slices four times as long, and their mean. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { TURNS = 2000, CYCLES_PER_TURN = 32, MAX_SLICES = 1 << 20 };

#define INTERRUPTED 1.15 /* times the median slice */

#define TWO_CYCLES                                                                                 \
    state ^= key;                                                                                  \
    __asm__ volatile("" : "+r"(state));                                                            \
    state = state << 7 | state >> 57;                                                              \
    __asm__ volatile("" : "+r"(state));
#define FOUR(code) code code code code

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC_RAW, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static int compare(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

int main(int argc, char **argv)
{
    static float slices[MAX_SLICES];
    uint64_t state = 1, key = (uint64_t)argc;
    size_t count = 0;
    double before = now(), end = before + (argc > 1 ? strtod(argv[1], NULL) : 1);
    while (before < end && count < MAX_SLICES) {
        for (int turn = 0; turn < TURNS; turn++) {
            FOUR(FOUR(TWO_CYCLES))
        }
        double after = now();
        slices[count++] = (float)(after - before);
        before = after;
    }
    qsort(slices, count, sizeof *slices, compare);

    /* Not the median: a boosted clock spends most of its time low, with excursions. */
    size_t kept = 0;
    double seconds = 0;
    while (kept < count && slices[kept] <= INTERRUPTED * slices[count / 2])
        seconds += slices[kept++];
    printf("%f\n", (double)kept * TURNS * CYCLES_PER_TURN / seconds / 1e6);
    return EXIT_SUCCESS;
}
