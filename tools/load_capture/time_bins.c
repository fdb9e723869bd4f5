#include "load_capture/time_bins.h"

#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct account *ledger_open_account(struct ledger *ledger, const struct meter_record *record)
{
    struct account *account = must(calloc(1, sizeof *account));
    account->record = *record;
    account->last_s = account->last = NAN;
    return *PUSH(ledger->accounts, ledger->count) = account;
}

void ledger_free(struct ledger *ledger)
{
    for (size_t i = 0; i < ledger->count; i++)
        free(ledger->accounts[i]);
    free(ledger->accounts);
}

static void halve(double *values)
{
    for (size_t i = 0; i < LEDGER_STEPS; i++)
        values[i] = i < LEDGER_STEPS / 2 ? values[2 * i] + values[2 * i + 1] : 0;
}

static void make_room(struct ledger *ledger, double time_s)
{
    while (time_s >= ledger->step_s * (LEDGER_STEPS - 1)) {
        for (size_t i = 0; i < ledger->count; i++) {
            halve(ledger->accounts[i]->sums);
            halve(ledger->accounts[i]->seconds);
        }
        ledger->step_s *= 2;
    }
    ledger->end_s = fmax(ledger->end_s, time_s);
}

static void spread(struct ledger *ledger, double *values, double from_s, double to_s, double amount)
{
    make_room(ledger, to_s);
    double step_s = ledger->step_s;
    for (size_t i = (size_t)(from_s / step_s); (double)i * step_s < to_s; i++) {
        double overlap_s = fmin(to_s, (double)(i + 1) * step_s) - fmax(from_s, (double)i * step_s);
        values[i] += amount * overlap_s / (to_s - from_s);
    }
}

void ledger_spread(struct ledger *ledger, struct account *account, double from_s, double to_s,
                   double amount)
{
    spread(ledger, account->sums, from_s, to_s, amount);
}

void ledger_put(struct ledger *ledger, struct account *account, double time_s, double value)
{
    time_s = fmax(time_s, 0);
    if (!isfinite(value) || !isfinite(time_s))
        return;
    double elapsed_s = time_s - account->last_s;
    double amount =
        account->record.kind == PRONY_COUNTER ? value - account->last : value * elapsed_s;

    /* A counter that has fallen has begun anew. */
    if (elapsed_s > 0 && amount >= 0) {
        spread(ledger, account->sums, account->last_s, time_s, amount);
        spread(ledger, account->seconds, account->last_s, time_s, elapsed_s);
    }
    if (elapsed_s != 0 || time_s == 0) {
        account->last_s = time_s;
        account->last = value;
    }
}

double account_rate(const struct account *account, size_t first, size_t last)
{
    double sum = 0, seconds = 0;
    for (size_t i = first; account && i <= last; i++) {
        sum += account->sums[i];
        seconds += account->seconds[i];
    }
    return seconds > 0 ? sum / seconds : NAN;
}

struct account *ledger_find(const struct ledger *ledger, const char *name)
{
    for (size_t i = 0; i < ledger->count; i++)
        if (strcmp(ledger->accounts[i]->record.name, name) == 0 &&
            !isnan(account_rate(ledger->accounts[i], 0, LEDGER_STEPS - 1)))
            return ledger->accounts[i];
    return NULL;
}
