/* Each part adds its checks. What cannot be checked is reported, and is no failure. */
#pragma once

#include "load/placement.h"
#include "selftest/check.h"

struct bench {
    struct machine machine;
    struct placement placement;
};

/* For the parts "clock", "power", "heat" and "counts". */
void check_sources(struct selftest *test, const struct bench *bench);

void check_triggers(struct selftest *test, const struct bench *bench);
void check_replay(struct selftest *test, const struct bench *bench);
