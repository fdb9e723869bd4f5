/* Keeps a CPU busy for some seconds, and prints its clock in MHz. It shares nothing with the probe:
 * a chain of exclusive-ors and rotations in C, slices four times as long, and their mean.
 *
 * A busy SMT sibling delays single-cycle instructions by several percent. With a second argument,
 * it times integer multiplications instead, whose latency it finds from the first chain. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { TURNS = 2000, CYCLES_PER_TURN = 32, MULTIPLIES = 8, MAX_SLICES = 1 << 20 };

#define INTERRUPTED 1.15 /* times the median slice */

#define TWO_CYCLES                                                                                 \
    state ^= key;                                                                                  \
    __asm__ volatile("" : "+r"(state));                                                            \
    state = state << 7 | state >> 57;                                                              \
    __asm__ volatile("" : "+r"(state));
#define MULTIPLY                                                                                   \
    __asm__ volatile("" : "+r"(state));                                                            \
    state *= state;                                                                                \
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

static void integer_slice(void)
{
    uint64_t state = 1, key = 3;
    __asm__ volatile("" : "+r"(key));
    for (int turn = 0; turn < TURNS; turn++) {
        FOUR(FOUR(TWO_CYCLES))
    }
}

static void multiply_slice(void)
{
    uint64_t state = 3;
    for (int turn = 0; turn < TURNS; turn++) {
        FOUR(MULTIPLY MULTIPLY)
    }
}

static double fastest(void (*slice)(void))
{
    double seconds = INFINITY;
    for (int attempt = 0; attempt < 10; attempt++) {
        double start = now();
        slice();
        seconds = fmin(seconds, now() - start);
    }
    return seconds;
}

static double cycles_per_turn(void (*slice)(void))
{
    double cycles = CYCLES_PER_TURN * fastest(slice) / fastest(integer_slice);
    return slice == integer_slice ? CYCLES_PER_TURN : MULTIPLIES * round(cycles / MULTIPLIES);
}

int main(int argc, char **argv)
{
    static float slices[MAX_SLICES];
    void (*slice)(void) = argc > 2 ? multiply_slice : integer_slice;
    double cycles = cycles_per_turn(slice);
    size_t count = 0;
    double before = now(), end = before + (argc > 1 ? strtod(argv[1], NULL) : 1);
    while (before < end && count < MAX_SLICES) {
        slice();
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
    printf("%f\n", (double)kept * TURNS * cycles / seconds / 1e6);
    return EXIT_SUCCESS;
}
