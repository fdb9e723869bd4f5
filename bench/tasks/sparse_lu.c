/* LU without pivoting of a matrix of dense blocks, many of them absent: a task for each block that
 * a step changes. */
#include "kernels.h"

#include <math.h>

enum { BLOCKS = 32, SIDE = 40, ORDER = BLOCKS * SIDE };

typedef double block[SIDE][SIDE];

struct step {
    size_t pivot, count;
    struct source_location {
        uint8_t row, column;
    } places[BLOCKS * BLOCKS];
};

static block (*matrix)[BLOCKS];
static bool present[BLOCKS][BLOCKS];

static bool starts_present(size_t row, size_t column)
{
    return row == column || row == column + 1 || column == row + 1 ||
           scramble(scramble(row * BLOCKS + column)) % 8 == 0;
}

static double original(size_t i, size_t j)
{
    double value = (double)(scramble(i * ORDER + j) % 2001) / 1000 - 1;
    return i == j ? ORDER : starts_present(i / SIDE, j / SIDE) ? value : 0;
}

static void subtract_multiple(double *restrict row, const double *restrict other, double factor,
                              size_t from)
{
    for (size_t j = from; j < SIDE; j++)
        row[j] -= factor * other[j];
}

/* For the pivot block itself, and for those below it. */
static void eliminate(block target, block pivot)
{
    for (size_t k = 0; k < SIDE; k++)
        for (size_t i = target == pivot ? k + 1 : 0; i < SIDE; i++)
            subtract_multiple(target[i], pivot[k], target[i][k] /= pivot[k][k], k + 1);
}

static void change_block(void *context, size_t index, void *data)
{
    (void)context;
    const struct step *step = data;
    size_t row = step->places[index].row, column = step->places[index].column, p = step->pivot;
    if (column == p) {
        eliminate(matrix[row][p], matrix[p][p]);
        return;
    }
    for (size_t i = 0; i < SIDE; i++)
        for (size_t k = 0; k < (row == p ? i : SIDE); k++)
            subtract_multiple(matrix[row][column][i], matrix[p][column][k], matrix[row][p][i][k],
                              0);
}

static void add_place(struct step *step, size_t row, size_t column)
{
    present[row][column] = true;
    step->places[step->count++] = (struct source_location){(uint8_t)row, (uint8_t)column};
}

static void factorize(void *context, size_t index, void *data)
{
    (void)index, (void)data;
    for (size_t p = 0; p < BLOCKS; p++) {
        struct step step = {.pivot = p};
        eliminate(matrix[p][p], matrix[p][p]);
        for (size_t i = p + 1; i < BLOCKS; i++) {
            if (present[p][i])
                add_place(&step, p, i);
            if (present[i][p])
                add_place(&step, i, p);
        }
        runtime_fork(context, step.count, change_block, &step);

        step.count = 0;
        for (size_t row = p + 1; row < BLOCKS; row++)
            for (size_t column = p + 1; column < BLOCKS; column++)
                if (present[row][p] && present[p][column])
                    add_place(&step, row, column);
        runtime_fork(context, step.count, change_block, &step);
    }
}

static double *element(size_t i, size_t j)
{
    return &matrix[i / SIDE][j / SIDE][i % SIDE][j % SIDE];
}

static void sparse_lu_prepare(void *context)
{
    (void)context;
    matrix = allocate(BLOCKS, sizeof *matrix);
}

static void sparse_lu_reset(void)
{
    for (size_t i = 0; i < ORDER; i++)
        for (size_t j = 0; j < ORDER; j++)
            *element(i, j) = original(i, j);
    for (size_t row = 0; row < BLOCKS; row++)
        for (size_t column = 0; column < BLOCKS; column++)
            present[row][column] = starts_present(row, column);
}

static void sparse_lu_round(void *context)
{
    runtime_tasks(context, factorize, NULL);
}

/* The rows of L times U must add up to what those of the matrix did. */
static bool sparse_lu_is_right(void)
{
    static double upper_sums[ORDER];
    for (size_t i = 0; i < ORDER; i++) {
        double difference = 0;
        for (size_t j = 0; j < ORDER; j++) {
            if (j < i)
                difference += *element(i, j) * upper_sums[j];
            else
                upper_sums[i] += *element(i, j);
            difference -= original(i, j);
        }
        if (!(fabs(difference + upper_sums[i]) < 1e-8))
            return false;
    }
    return true;
}

const struct kernel sparse_lu_kernel = {.name = "sparse-lu",
                                        .prepare = sparse_lu_prepare,
                                        .reset = sparse_lu_reset,
                                        .round = sparse_lu_round,
                                        .is_right = sparse_lu_is_right};
