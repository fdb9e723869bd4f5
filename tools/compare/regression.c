#include "compare/regression.h"

#include "compare/confidence_interval.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>

enum { ITERATIONS = 4 };

#define HUBER_LIMIT      1.5    /* standard deviations, beyond which a residual loses weight */
#define DEVIATION_OF_MAD 1.4826 /* for normal noise */
#define MIN_DEVIATION    1e-3 /* so that a perfect fit to a few points does not outvote the prior */

struct weighted_sample {
    const struct observation *observations;
    size_t count;
    double *weights, *distances;
    struct observation means[MAX_GROUPS];
};

static void find_means(struct weighted_sample *sample)
{
    for (size_t group = 0; group < MAX_GROUPS; group++) {
        struct observation mean = {0};
        double total = 0;
        for (size_t i = 0; i < sample->count; i++) {
            const struct observation *one = &sample->observations[i];
            if (one->group != group || one->is_held_out)
                continue;
            total += sample->weights[i];
            mean.y += (one->y - mean.y) * sample->weights[i] / total;
            for (size_t j = 0; j < MAX_COVARIATES; j++)
                mean.x[j] += (one->x[j] - mean.x[j]) * sample->weights[i] / total;
        }
        sample->means[group] = mean;
    }
}

static struct observation centred(const struct weighted_sample *sample, size_t index)
{
    struct observation one = sample->observations[index];
    one.y -= sample->means[one.group].y;
    for (size_t j = 0; j < MAX_COVARIATES; j++)
        one.x[j] -= sample->means[one.group].x[j];
    return one;
}

/* Gives the observations Huber's weights. Returns the standard deviation of the residuals. */
static double reweigh(struct weighted_sample *sample, const struct linear_fit *fit)
{
    for (size_t i = 0; i < sample->count; i++) {
        struct observation one = centred(sample, i);
        sample->distances[i] = one.is_held_out ? NAN : fabs(one.y - regression_predict(fit, one.x));
    }
    double deviation =
        fmax(DEVIATION_OF_MAD * median_of(sample->distances, sample->count), MIN_DEVIATION);
    for (size_t i = 0; i < sample->count; i++)
        sample->weights[i] = fmin(1, HUBER_LIMIT * deviation / sample->distances[i]);
    find_means(sample);
    return deviation;
}

/* Conditions the slopes on one observation, as a Kalman filter does; no matrix is inverted. */
static void update(struct linear_fit *fit, const struct observation *one, double noise_variance)
{
    double gain[MAX_COVARIATES] = {0};
    for (size_t j = 0; j < MAX_COVARIATES; j++)
        for (size_t k = 0; k < MAX_COVARIATES; k++)
            gain[j] += fit->covariance[j][k] * one->x[k];

    double variance = regression_variance(fit, one->x) + noise_variance;
    double error = one->y - regression_predict(fit, one->x);
    for (size_t j = 0; j < MAX_COVARIATES; j++) {
        fit->slopes[j] += gain[j] * error / variance;
        for (size_t k = 0; k < MAX_COVARIATES; k++)
            fit->covariance[j][k] -= gain[j] * gain[k] / variance;
    }
}

struct linear_fit regression_fit(const struct observation *observations, size_t count,
                                 const struct slope_prior priors[MAX_COVARIATES])
{
    struct linear_fit prior = {0};
    for (size_t j = 0; j < MAX_COVARIATES; j++) {
        prior.slopes[j] = priors[j].mean;
        prior.covariance[j][j] = priors[j].deviation * priors[j].deviation;
    }
    double *space = must(calloc(2 * count + 1, sizeof *space));
    struct weighted_sample sample = {observations, count, space, space + count};
    for (size_t i = 0; i < count; i++)
        sample.weights[i] = 1;
    find_means(&sample);

    struct linear_fit fit = prior;
    for (int iteration = 0; iteration < ITERATIONS; iteration++) {
        double deviation = reweigh(&sample, &fit);
        fit = prior;
        for (size_t i = 0; i < count; i++) {
            struct observation one = centred(&sample, i);
            if (!one.is_held_out)
                update(&fit, &one, deviation * deviation / sample.weights[i]);
        }
    }
    free(space);
    return fit;
}

double regression_predict(const struct linear_fit *fit, const double change[MAX_COVARIATES])
{
    double sum = 0;
    for (size_t j = 0; j < MAX_COVARIATES; j++)
        sum += fit->slopes[j] * change[j];
    return sum;
}

double regression_variance(const struct linear_fit *fit, const double change[MAX_COVARIATES])
{
    double sum = 0;
    for (size_t j = 0; j < MAX_COVARIATES; j++)
        for (size_t k = 0; k < MAX_COVARIATES; k++)
            sum += change[j] * fit->covariance[j][k] * change[k];
    return fmax(sum, 0);
}
