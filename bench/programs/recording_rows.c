/* Prints a recording of ROWS rows, a millisecond apart, with 20 gauges and 20 counters. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { PAIRS = 20, SPIKE = 5000, SPIKE_ROW = 777777 };

/* printf() would be slower than the reader that this feeds. */
static char *put_thousandths(char *to, uint64_t number, char after)
{
    char digits[24], *const end = digits + sizeof digits, *at = end;
    for (int place = 0; place < 4 || number; place++, number /= 10) {
        if (place == 3)
            *--at = '.';
        *--at = (char)('0' + number % 10);
    }
    to = mempcpy(to, at, (size_t)(end - at));
    *to = after;
    return to + 1;
}

int main(int argc, char **argv)
{
    uint64_t rows = argc == 2 ? strtoull(argv[1], NULL, 10) : 0, state = 1, totals[PAIRS] = {0};
    static char buffer[1 << 16];
    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    printf("# prony recording,1\ntime_s");
    for (int i = 0; i < PAIRS; i++)
        printf(",package%d.temp_c,package%d.energy_j", i, i);
    putchar('\n');

    for (uint64_t row = 0; row < rows; row++) {
        char line[(2 * PAIRS + 1) * 24], *end = put_thousandths(line, row, ',');
        for (int i = 0; i < PAIRS; i++) {
            state = state * 6364136223846793005U + 1442695040888963407U;
            uint64_t level = row == SPIKE_ROW ? 1000 * SPIKE : 40000 + (state >> 49);
            totals[i] += 100 + (state >> 32 & 63);
            end = put_thousandths(end, level, ',');
            end = put_thousandths(end, totals[i], i + 1 < PAIRS ? ',' : '\n');
        }
        fwrite(line, 1, (size_t)(end - line), stdout);
    }
    return fflush(stdout) != 0;
}
