/* Each part adds its checks to the report. What cannot be checked is listed, and does not fail. */
#pragma once

#include "load/placement.h"
#include "selftest/report.h"

struct selftest_host {
    struct machine machine;
    struct worker_placement placement;
};

/* For the parts "clock", "power", "heat" and "counts". */
void check_sources(struct selftest *test, const struct selftest_host *host);

void check_triggers(struct selftest *test, const struct selftest_host *host);
void check_replay(struct selftest *test, const struct selftest_host *host);
