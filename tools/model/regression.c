#include "model/regression.h"

#include "load/nnls.h"

#include <math.h>

/* The unknowns of each function of busy time are its value at 0 and its rise to each further knot.
 * None is negative, so power never falls as an input rises. */
enum { BASE = 0, CLOCK = CURVE_KNOTS, INSTRUCTION = 2 * CURVE_KNOTS, CACHE_MISS, UNKNOWNS };

/* Reweighting makes this a fit of absolute errors, down to the smallest, so that a few odd samples
 * do not bend the curve. */
enum { REWEIGHTINGS = 3 };
#define SMALLEST_ERROR 0.02

/* The cost of a change of slope. It continues the curve where there are no samples. */
#define SMOOTHING 1e-3

/* The equations so far, reduced by Givens rotations to a triangle with the same solution. */
struct triangle {
    double rows[UNKNOWNS][PRONY_MAX_EVENTS], targets[UNKNOWNS];
};

static void add_equation(struct triangle *system, double row[UNKNOWNS], double target)
{
    for (int i = 0; i < UNKNOWNS; i++) {
        double *kept = system->rows[i], length = sqrt(kept[i] * kept[i] + row[i] * row[i]);
        if (row[i] == 0 || length == 0)
            continue;
        double cosine = kept[i] / length, sine = row[i] / length, old = system->targets[i];
        system->targets[i] = cosine * old + sine * target;
        target = cosine * target - sine * old;
        for (int j = i; j < UNKNOWNS; j++) {
            old = kept[j];
            kept[j] = cosine * old + sine * row[j];
            row[j] = cosine * row[j] - sine * old;
        }
    }
}

static void add_sample(struct triangle *system, const struct power_curve *curve,
                       const struct power_sample *sample, double weight)
{
    const double *inputs = sample->inputs;
    double row[UNKNOWNS] = {0}, scale = weight / sample->watts;
    double factor =
        curve->inputs & INPUT_BIT(INPUT_CLOCK) ? clock_factor(curve, inputs[INPUT_CLOCK]) : 0;
    for (int knot = 0; knot < CURVE_KNOTS; knot++) {
        row[BASE + knot] = scale * (knot == 0 ? 1 : segment_share(knot - 1, inputs[INPUT_BUSY]));
        row[CLOCK + knot] = factor * row[BASE + knot];
    }
    if (curve->inputs & INPUT_BIT(INPUT_INSTRUCTIONS))
        row[INSTRUCTION] = scale * inputs[INPUT_INSTRUCTIONS];
    if (curve->inputs & INPUT_BIT(INPUT_CACHE_MISSES))
        row[CACHE_MISS] = scale * inputs[INPUT_CACHE_MISSES];
    add_equation(system, row, weight);
}

static void add_smoothing(struct triangle *system, int function, double weight)
{
    for (int knot = 1; knot + 1 < CURVE_KNOTS; knot++) {
        const double *at = &curve_knots_pct[knot];
        double row[UNKNOWNS] = {0};
        row[function + knot] = weight * 100 / (at[0] - at[-1]);
        row[function + knot + 1] = -weight * 100 / (at[1] - at[0]);
        add_equation(system, row, 0);
    }
}

static void solve(const struct triangle *system, struct power_curve *curve)
{
    double x[UNKNOWNS], watts = 0, clock_watts = 0;
    nonnegative_least_squares(UNKNOWNS, system->rows, system->targets, x);
    for (int knot = 0; knot < CURVE_KNOTS; knot++) {
        curve->watts[knot] = watts += x[BASE + knot];
        curve->clock_watts[knot] = clock_watts += x[CLOCK + knot];
    }
    curve->instruction_j = x[INSTRUCTION];
    curve->cache_miss_j = x[CACHE_MISS];
}

void fit_curve(struct power_curve *curve, const struct sample_list *samples, size_t held_out_fold)
{
    for (int round = 0; round <= REWEIGHTINGS; round++) {
        struct triangle system = {0};
        double squares = 0;
        for (const struct power_sample *sample = samples->items;
             sample < samples->items + samples->count; sample++) {
            if (sample->fold == held_out_fold)
                continue;
            double error = round ? curve_watts(curve, sample->inputs) / sample->watts - 1 : 0;
            double weight = 1 / sqrt(fmax(fabs(error), SMALLEST_ERROR));
            add_sample(&system, curve, sample, weight);
            squares += weight * weight / (sample->watts * sample->watts);
        }
        add_smoothing(&system, BASE, SMOOTHING * sqrt(squares));
        add_smoothing(&system, CLOCK, SMOOTHING * sqrt(squares));
        solve(&system, curve);
    }
}
