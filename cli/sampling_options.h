/* Options that every command that samples has. */
#pragma once

#include "command.h"
#include "source/source.h"

struct sampling_options {
    struct text_list events;
    const char *watts;
};

#define WATTS_OPTION(given)                                                                        \
    {                                                                                              \
        "watts", 0, "IDLE:FULL",                                                                   \
            "your own watts per CPU, for the energy estimate (or PRONY_WATTS)", .text = &(given)   \
    }

#define SAMPLING_OPTIONS(own)                                                                      \
    {"event", 'e', "EVENTS",                                                                       \
     "also count these, by perf's names: page-faults,r01c2,cpu/event=0x3c/",                       \
     .texts = &(own).events},                                                                      \
        WATTS_OPTION((own).watts)

/* Checks them, and fills in `sources`. Gives 0, or an exit status after a message. */
int read_sampling_options(const struct sampling_options *options, struct source_options *sources);
