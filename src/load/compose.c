#include "load/compose.h"

#include "base/array.h"
#include "base/error.h"
#include "load/least_squares.h"
#include "load/scramble.h"

#include <math.h>
#include <string.h>

enum { MOST = PRONY_MAX_EVENTS, ANNEALING_STEPS = 1500 };

#define LEAST_IMPORTANCE 0.03
#define TOTAL_COOLING    1e-7

void mixture_apply(const struct mixture *mixture, const double *amounts, double *events)
{
    for (size_t event = 0; event < mixture->size; event++) {
        events[event] = 0;
        for (size_t trigger = 0; trigger < mixture->size; trigger++)
            events[event] += mixture->effects[event][trigger] * amounts[trigger];
    }
}

void mixture_weigh(struct mixture *mixture, const double *usual, const double *costs)
{
    double with_side_effects[MOST], total_cost = 0;
    mixture_apply(mixture, usual, with_side_effects);
    for (size_t i = 0; i < mixture->size; i++)
        total_cost += usual[i] * costs[i];
    for (size_t i = 0; i < mixture->size; i++)
        mixture->weights[i] = fmax(LEAST_IMPORTANCE, sqrt(usual[i] * costs[i] / total_cost)) /
                              fmax(usual[i], with_side_effects[i]);
}

/* Ignores the side effects. */
static void compose_naively(const struct mixture *mixture, const double *wanted, double *amounts)
{
    memcpy(amounts, wanted, mixture->size * sizeof *amounts);
}

/* Takes from each target what the other triggers would cause at theirs. */
static void accumulate(const struct mixture *mixture, const double *wanted, double *amounts)
{
    mixture_apply(mixture, wanted, amounts);
    for (size_t i = 0; i < mixture->size; i++)
        amounts[i] = fmax(0, wanted[i] - (amounts[i] - mixture->effects[i][i] * wanted[i]));
}

/* The squared error, were one trigger's amount to change. */
static double error_after(const struct mixture *mixture, const double *excess, size_t trigger,
                          double change)
{
    double sum = 0;
    for (size_t i = 0; i < mixture->size; i++) {
        double error = (excess[i] + mixture->effects[i][trigger] * change) * mixture->weights[i];
        sum += error * error;
    }
    return sum;
}

static double chance(uint64_t *seed)
{
    return (double)(scramble(seed) >> 11) * 0x1p-53;
}

/* Simulated annealing from the naive mix, with steps that shrink as it cools. */
static void anneal(const struct mixture *mixture, const double *wanted, double *amounts)
{
    double excess[MOST] = {0};
    compose_naively(mixture, wanted, amounts);
    mixture_apply(mixture, amounts, excess);
    for (size_t i = 0; i < mixture->size; i++)
        excess[i] -= wanted[i];

    uint64_t seed = SCRAMBLE_SEED;
    double first_error = error_after(mixture, excess, 0, 0), error = first_error, heat = 1;
    double cooling = pow(TOTAL_COOLING, 1.0 / ANNEALING_STEPS);
    for (size_t step = 0; step < ANNEALING_STEPS && mixture->size > 0 && first_error > 0; step++) {
        size_t trigger = scramble(&seed) % mixture->size;
        double change = (2 * chance(&seed) - 1) * wanted[trigger] * sqrt(sqrt(heat)) / 2;
        change = fmax(change, -amounts[trigger]);
        double next = error_after(mixture, excess, trigger, change);
        if (next < error || chance(&seed) < exp((error - next) / (heat * first_error))) {
            error = next;
            amounts[trigger] += change;
            for (size_t i = 0; i < mixture->size; i++)
                excess[i] += mixture->effects[i][trigger] * change;
        }
        heat *= cooling;
    }
}

static void solve(const struct mixture *mixture, const double *wanted, double *amounts)
{
    double a[MOST][MOST], b[MOST];
    for (size_t event = 0; event < mixture->size; event++) {
        b[event] = wanted[event] * mixture->weights[event];
        for (size_t trigger = 0; trigger < mixture->size; trigger++)
            a[event][trigger] = mixture->effects[event][trigger] * mixture->weights[event];
    }
    nonnegative_least_squares(mixture->size, (const double(*)[MOST])a, b, amounts);
}

static const struct method methods[] = {
    {.name = "nnls", .compose = solve, .uses_feedback = true},
    {.name = "naive", .compose = compose_naively},
    {.name = "accumulate", .compose = accumulate},
    {.name = "anneal", .compose = anneal},
};

int method_find(const char *name, const struct method **method)
{
    for (*method = methods; *method < methods + LENGTH(methods); ++*method)
        if (!name || strcmp(name, (*method)->name) == 0)
            return 0;
    return fail(-EINVAL, "there is no method '%.64s'; choose nnls, naive, accumulate or anneal",
                name);
}
