/* Meters' samples, sorted into equal steps of time. Its size is bounded: when the steps run out,
 * each two become one. */
#pragma once

#include "board/format.h"

#include <stdbool.h>

enum { LEDGER_STEPS = 3600 };

struct account {
    struct meter_record record;
    double last_s, last; /* the latest known sample; NAN before the first */

    /* A counter's rise or a gauge's integral in each step, and the seconds that this covers. */
    double sums[LEDGER_STEPS], seconds[LEDGER_STEPS];
};

/* Start it zeroed, apart from the step. Times count from 0. */
struct ledger {
    double step_s, end_s;
    struct account **accounts;
    size_t count;
};

struct account *ledger_open_account(struct ledger *ledger, const struct meter_record *record);
void ledger_free(struct ledger *ledger);

/* A gauge's level or a counter's total; NAN is ignored. */
void ledger_put(struct ledger *ledger, struct account *account, double time_s, double value);

/* Spreads an amount evenly over a stretch of time. */
void ledger_spread(struct ledger *ledger, struct account *account, double from_s, double to_s,
                   double amount);

/* NULL unless the meter had two known samples. */
struct account *ledger_find(const struct ledger *ledger, const char *name);

/* A counter's rate or a gauge's mean over steps `first` to `last`; NAN where nothing covers them.
 */
double account_rate(const struct account *account, size_t first, size_t last);
