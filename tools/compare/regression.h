/* Robust Bayesian linear regression, with an intercept for each group of observations. The prior
 * supplies the slopes that the data cannot: those of few runs, or of a calm machine. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum { MAX_COVARIATES = 5, MAX_GROUPS = 2 };

struct observation {
    double y, x[MAX_COVARIATES];
    size_t group;
    bool is_held_out; /* the fit ignores it */
};

/* A normal distribution. A deviation of 0 fixes the slope. */
struct slope_prior {
    double mean, deviation;
};

struct linear_fit {
    double slopes[MAX_COVARIATES];
    double covariance[MAX_COVARIATES][MAX_COVARIATES];
};

struct linear_fit regression_fit(const struct observation *observations, size_t count,
                                 const struct slope_prior priors[MAX_COVARIATES]);

/* The change in y that a change in the covariates predicts, and its variance. */
double regression_predict(const struct linear_fit *fit, const double change[MAX_COVARIATES]);
double regression_variance(const struct linear_fit *fit, const double change[MAX_COVARIATES]);
