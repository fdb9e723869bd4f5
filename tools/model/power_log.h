/* Measured power beside the inputs of a model, from one file or one calibration. */
#pragma once

#include "board/format.h"
#include "source/energy/power_model.h"

struct power_sample {
    double time_s, seconds; /* when it ends, and how long it is */
    double inputs[POWER_INPUTS];
    double watts;
    size_t fold; /* samples of one fold are held out of a fit together */
};

struct power_log {
    char *name;
    struct platform platform;
    bool guessed_packages;
    char meter[METER_NAME_SIZE]; /* of the power */
    bool is_of_packages;         /* that meter covers only packages and DRAM */
    struct power_sample *samples;
    size_t count;
};

struct power_logs {
    struct power_log *items;
    size_t count;
};

/* Takes events per second on all CPUs. Drops a sample that lacks busy time or power. */
void power_log_add(struct power_log *log, struct power_sample sample);

void power_logs_free(struct power_logs *logs);
