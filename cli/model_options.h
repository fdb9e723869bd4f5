/* The options that replace the built-in power model. */
#pragma once

#include "command.h"
#include "source/energy/power_model.h"

struct model_options {
    const char *path, *watts;
};

/* clang-format off */
#define MODEL_OPTIONS(given)                                                                       \
    {"model", 0, "FILE", "estimate energy with this model from 'prony model' (or PRONY_MODEL)",    \
     .text = &(given).path},                                                                       \
    {"watts", 0, "IDLE:FULL", "your own watts per CPU, for the energy estimate (or PRONY_WATTS)",  \
     .text = &(given).watts}
/* clang-format on */

/* Reads the model that the options or the environment name. The options are exported, so that the
 * library takes the same model in this process and in a measured command. Gives 0, or an exit
 * status after a message. */
int read_model_options(const struct model_options *options, struct model_choice *choice);

/* The same, for use on this machine. It warns now if the model is of another processor, and at exit
 * if it was used outside the inputs that it saw. */
int apply_model_options(const struct model_options *options, struct model_choice *choice);
