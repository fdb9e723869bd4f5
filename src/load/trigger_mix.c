#include "load/trigger_mix.h"

#include "base/array.h"
#include "base/error.h"
#include "load/nnls.h"
#include "load/xorshift.h"

#include <math.h>
#include <string.h>

enum { MAX_TRIGGERS = PRONY_MAX_EVENTS, ANNEALING_STEPS = 1500 };

#define MIN_WEIGHT    0.03
#define TOTAL_COOLING 1e-7

void trigger_mix_apply(const struct trigger_mix *mix, const double *amounts, double *events)
{
    for (size_t event = 0; event < mix->size; event++) {
        events[event] = 0;
        for (size_t trigger = 0; trigger < mix->size; trigger++)
            events[event] += mix->effects[event][trigger] * amounts[trigger];
    }
}

void trigger_mix_set_weights(struct trigger_mix *mix, const double *mean_rates, const double *costs)
{
    double with_side_effects[MAX_TRIGGERS], total_cost = 0;
    trigger_mix_apply(mix, mean_rates, with_side_effects);
    for (size_t i = 0; i < mix->size; i++)
        total_cost += mean_rates[i] * costs[i];
    for (size_t i = 0; i < mix->size; i++)
        mix->weights[i] = fmax(MIN_WEIGHT, sqrt(mean_rates[i] * costs[i] / total_cost)) /
                          fmax(mean_rates[i], with_side_effects[i]);
}

/* Ignores the side effects. */
static void compose_naively(const struct trigger_mix *mix, const double *targets, double *amounts)
{
    memcpy(amounts, targets, mix->size * sizeof *amounts);
}

/* Subtracts from each target what the other triggers would cause at their own targets. */
static void compose_accumulating(const struct trigger_mix *mix, const double *targets,
                                 double *amounts)
{
    trigger_mix_apply(mix, targets, amounts);
    for (size_t i = 0; i < mix->size; i++)
        amounts[i] = fmax(0, targets[i] - (amounts[i] - mix->effects[i][i] * targets[i]));
}

/* The weighted squared error that would result from changing one trigger's amount. */
static double error_after(const struct trigger_mix *mix, const double *excess, size_t trigger,
                          double change)
{
    double sum = 0;
    for (size_t i = 0; i < mix->size; i++) {
        double error = (excess[i] + mix->effects[i][trigger] * change) * mix->weights[i];
        sum += error * error;
    }
    return sum;
}

static double random_unit(uint64_t *seed)
{
    return (double)(xorshift64(seed) >> 11) * 0x1p-53;
}

/* Simulated annealing from the naive mix, with steps that shrink as it cools. */
static void compose_annealing(const struct trigger_mix *mix, const double *targets, double *amounts)
{
    double excess[MAX_TRIGGERS] = {0};
    compose_naively(mix, targets, amounts);
    trigger_mix_apply(mix, amounts, excess);
    for (size_t i = 0; i < mix->size; i++)
        excess[i] -= targets[i];

    uint64_t seed = XORSHIFT_SEED;
    double first_error = error_after(mix, excess, 0, 0), error = first_error, temperature = 1;
    double cooling = pow(TOTAL_COOLING, 1.0 / ANNEALING_STEPS);
    for (size_t step = 0; step < ANNEALING_STEPS && mix->size > 0 && first_error > 0; step++) {
        size_t trigger = xorshift64(&seed) % mix->size;
        double change =
            (2 * random_unit(&seed) - 1) * targets[trigger] * sqrt(sqrt(temperature)) / 2;
        change = fmax(change, -amounts[trigger]);
        double next = error_after(mix, excess, trigger, change);
        if (next < error ||
            random_unit(&seed) < exp((error - next) / (temperature * first_error))) {
            error = next;
            amounts[trigger] += change;
            for (size_t i = 0; i < mix->size; i++)
                excess[i] += mix->effects[i][trigger] * change;
        }
        temperature *= cooling;
    }
}

static void compose_nnls(const struct trigger_mix *mix, const double *targets, double *amounts)
{
    double a[MAX_TRIGGERS][MAX_TRIGGERS], b[MAX_TRIGGERS];
    for (size_t event = 0; event < mix->size; event++) {
        b[event] = targets[event] * mix->weights[event];
        for (size_t trigger = 0; trigger < mix->size; trigger++)
            a[event][trigger] = mix->effects[event][trigger] * mix->weights[event];
    }
    nonnegative_least_squares(mix->size, (const double(*)[MAX_TRIGGERS])a, b, amounts);
}

static const struct mix_method methods[] = {
    {.name = "nnls", .compose = compose_nnls, .uses_feedback = true},
    {.name = "naive", .compose = compose_naively},
    {.name = "accumulate", .compose = compose_accumulating},
    {.name = "anneal", .compose = compose_annealing},
};

int mix_method_find(const char *name, const struct mix_method **method)
{
    for (*method = methods; *method < methods + LENGTH(methods); ++*method)
        if (!name || strcmp(name, (*method)->name) == 0)
            return 0;
    return fail(-EINVAL, "there is no method '%.64s'; choose nnls, naive, accumulate or anneal",
                name);
}
