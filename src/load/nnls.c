/* Non-negative least squares (NNLS) by Lawson and Hanson's active-set method, on the normal
 * equations. */
#include "load/nnls.h"

#include <math.h>
#include <stdbool.h>

enum { MAX_UNKNOWNS = PRONY_MAX_EVENTS };

/* The ridge term keeps the system solvable when two triggers have identical effects. */
#define RIDGE     1e-10
#define TOLERANCE 1e-9

/* Each column is scaled to unit length, since the events' magnitudes differ widely. */
struct normal_equations {
    size_t size;
    double gram[MAX_UNKNOWNS][MAX_UNKNOWNS], rhs[MAX_UNKNOWNS], lengths[MAX_UNKNOWNS];
    bool is_free[MAX_UNKNOWNS]; /* the other unknowns are held at 0 */
};

static void form_equations(struct normal_equations *system, const double a[][MAX_UNKNOWNS],
                           const double *b)
{
    size_t size = system->size;
    for (size_t i = 0; i < size; i++) {
        double squares = 0, product = 0;
        for (size_t row = 0; row < size; row++) {
            squares += a[row][i] * a[row][i];
            product += a[row][i] * b[row];
        }
        system->lengths[i] = squares > 0 ? sqrt(squares) : 1;
        system->rhs[i] = product / system->lengths[i];
        system->is_free[i] = false;
        for (size_t j = 0; j <= i; j++) {
            double sum = 0;
            for (size_t row = 0; row < size; row++)
                sum += a[row][i] * a[row][j];
            system->gram[i][j] = system->gram[j][i] =
                sum / system->lengths[i] / system->lengths[j] + (i == j ? RIDGE : 0);
        }
    }
}

/* The matrix is positive definite, so elimination needs no pivoting. */
static void solve_free(const struct normal_equations *system, double *x)
{
    size_t size = system->size;
    double rows[MAX_UNKNOWNS][MAX_UNKNOWNS];
    for (size_t i = 0; i < size; i++) {
        for (size_t j = 0; j < size; j++)
            rows[i][j] = system->is_free[i] && system->is_free[j] ? system->gram[i][j] : i == j;
        x[i] = system->is_free[i] ? system->rhs[i] : 0;
    }
    for (size_t pivot = 0; pivot < size; pivot++) {
        for (size_t i = 0; i < size; i++) {
            double factor = i == pivot ? 0 : rows[i][pivot] / rows[pivot][pivot];
            for (size_t j = pivot; factor != 0 && j < size; j++)
                rows[i][j] -= factor * rows[pivot][j];
            x[i] -= factor * x[pivot];
        }
    }
    for (size_t i = 0; i < size; i++)
        x[i] /= rows[i][i];
}

/* Frees the held unknown with the steepest descent. False if none would reduce the error. */
static bool free_one(struct normal_equations *system, const double *x)
{
    size_t best = MAX_UNKNOWNS;
    double steepest = 0;
    for (size_t i = 0; i < system->size; i++) {
        double gradient = system->rhs[i];
        for (size_t j = 0; j < system->size; j++)
            gradient -= system->gram[i][j] * x[j];
        if (!system->is_free[i] && gradient > fmax(steepest, TOLERANCE * fabs(system->rhs[i]))) {
            steepest = gradient;
            best = i;
        }
    }
    if (best < MAX_UNKNOWNS)
        system->is_free[best] = true;
    return best < MAX_UNKNOWNS;
}

/* Moves towards the free unknowns' optimum. False if one of them reaches 0 first, and is held. */
static bool advance(struct normal_equations *system, double *x)
{
    double optimum[MAX_UNKNOWNS], step = 1;
    size_t blocked = MAX_UNKNOWNS;
    solve_free(system, optimum);
    for (size_t i = 0; i < system->size; i++) {
        if (optimum[i] < 0 && x[i] / (x[i] - optimum[i]) < step) {
            step = x[i] / (x[i] - optimum[i]);
            blocked = i;
        }
    }
    for (size_t i = 0; i < system->size; i++)
        x[i] = i == blocked ? 0 : fmax(0, x[i] + step * (optimum[i] - x[i]));
    if (blocked < MAX_UNKNOWNS)
        system->is_free[blocked] = false;
    return blocked == MAX_UNKNOWNS;
}

void nonnegative_least_squares(size_t size, const double a[][PRONY_MAX_EVENTS], const double *b,
                               double *x)
{
    struct normal_equations system;
    system.size = size;
    form_equations(&system, a, b);
    for (size_t i = 0; i < size; i++)
        x[i] = 0;

    /* Rounding could make it cycle. */
    for (size_t round = 0; round < 3 * size && free_one(&system, x); round++)
        while (!advance(&system, x))
            continue;
    for (size_t i = 0; i < size; i++)
        x[i] /= system.lengths[i];
}
