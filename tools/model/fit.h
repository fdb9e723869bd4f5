/* Fits a power model, and finds its error by cross-validation. */
#pragma once

#include "model/power_log.h"
#include "output/json.h"

struct model_fit {
    struct power_model model;
    const char *meter; /* of the first log */
    size_t samples, folds;
};

/* Holds out whole files where there are enough, and otherwise stretches of time. */
void assign_folds(struct power_logs *logs);

int model_fit(struct model_fit *fit, const struct power_logs *logs, json_t *warnings);
