/* Options that every command that samples has. */
#pragma once

#include "model_options.h"
#include "source/source.h"

struct sampling_options {
    struct text_list events;
    struct model_options model;
};

#define SAMPLING_OPTIONS(own)                                                                      \
    {"event", 'e', "EVENTS",                                                                       \
     "also count these, by perf's names: page-faults,r01c2,cpu/event=0x3c/",                       \
     .texts = &(own).events},                                                                      \
        MODEL_OPTIONS((own).model)

/* Checks them, and fills in `sources`. Gives 0, or an exit status after a message. */
int read_sampling_options(const struct sampling_options *options, struct source_options *sources);
