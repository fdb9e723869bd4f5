/* Finds the thread that holds an OpenMP team up. Later rows of a triangle are longer, so a static
 * schedule gives the last thread the most work.
 *
 *     prony stat -- ./uneven_loop
 */
#include <prony/region.h>

#include <math.h>
#include <stdio.h>

enum { ROWS = 8000 };

static double row_sum(int row)
{
    double sum = 0;
    for (int column = 1; column <= row; column++)
        sum += 1 / sqrt(column);
    return sum;
}

int main(void)
{
    double total = 0;
    prony_region_begin("triangle");
#pragma omp parallel
    {
        double part = 0;

        /* Without nowait, each thread's time would include its wait for the slowest. */
        prony_region_begin("rows");
#pragma omp for schedule(static) nowait
        for (int row = 1; row <= ROWS; row++)
            part += row_sum(row);
        prony_region_end("rows");

        prony_region_begin("sum");
#pragma omp atomic
        total += part;
        prony_region_end("sum");
    }
    prony_region_end("triangle");
    printf("%.1f\n", total);
    return 0;
}
