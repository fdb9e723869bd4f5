#include "region/energy_trail.h"

#include "base/clock.h"
#include "region/ledger.h"

#include <math.h>

enum { SILENT_PERIODS = 3, LAGGING_PERIODS = 3, RISES_TO_JUDGE_BY = 4 };
#define SILENCE_GRACE (100 * MILLISECOND)

static int64_t longer(int64_t a_ns, int64_t b_ns)
{
    return a_ns > b_ns ? a_ns : b_ns;
}

/* A stopwatch cannot tell what it showed in the past, so an old reading is carried forward at its
 * last power. The next reading makes good the difference. */
static void pay_until(struct energy_trail *trail, int64_t time_ns)
{
    double due_j = trail->joules + trail->watts * seconds_of(time_ns - trail->read_at_ns);
    double joules = fmax(0, due_j - trail->paid_j);
    trail->paid_j += joules;
    ledger_settle(ENERGY, joules, time_ns);
}

void energy_trail_add(struct energy_trail *trail, double joules, int64_t time_ns, int64_t now_ns)
{
    bool is_first = trail->read_at_ns == 0;
    trail->gap_ns = is_first ? 0 : time_ns - trail->read_at_ns;
    if (trail->gap_ns > 0)
        trail->watts = (joules - trail->joules) / seconds_of(trail->gap_ns);
    trail->rises += !is_first && joules > trail->joules;
    trail->joules = joules;
    trail->read_at_ns = time_ns;
    if (is_first) {
        trail->paid_j = joules;
        ledger_skip(ENERGY, time_ns);
    } else {
        pay_until(trail, trail->lags ? longer(time_ns, now_ns) : time_ns);
    }
}

void energy_trail_catch_up(struct energy_trail *trail, int64_t now_ns)
{
    if (trail->lags && trail->gap_ns > 0 && now_ns > ledger.settled_at_ns[ENERGY] &&
        !energy_trail_is_lost(trail, now_ns))
        pay_until(trail, now_ns);
}

bool energy_trail_is_lost(const struct energy_trail *trail, int64_t now_ns)
{
    int64_t usual_ns = trail->lags ? longer(trail->period_ns, trail->gap_ns) : trail->period_ns;
    return now_ns - trail->read_at_ns > SILENT_PERIODS * usual_ns + SILENCE_GRACE;
}

int64_t energy_trail_resolution_ns(const struct energy_trail *trail)
{
    int64_t least_ns = trail->period_ns * (trail->lags ? LAGGING_PERIODS : 1);
    if (trail->rises < RISES_TO_JUDGE_BY)
        return least_ns;
    return longer(least_ns, ledger.whole.credits[ENERGY].time_ns / (int64_t)trail->rises);
}
