#include "region/energy_tracker.h"

#include "base/clock.h"
#include "region/accounting.h"
#include "region/interval.h"
#include "region/spans.h"

#include <math.h>
#include <sys/param.h>

enum { STALE_PERIODS = 3, DELAYED_PERIODS = 3, MIN_UPDATES = 4 };
#define STALE_GRACE (100 * MILLISECOND)

static void attribute(struct energy_tracker *tracker, double total_j, bool is_estimate,
                      int64_t time_ns)
{
    double joules = fmax(0, total_j - tracker->attributed_j);
    tracker->attributed_j += joules;
    tracker->attributed_until_ns = time_ns;
    spans_attribute(accounting_attribute_energy(joules), is_estimate, time_ns);
}

/* Stopwatches keep no history, so a delayed reading is extrapolated at the last known power. The
 * next reading corrects the error. */
static void attribute_until(struct energy_tracker *tracker, int64_t time_ns)
{
    interval_close(time_ns, SEARCH_IF_IDLE);
    attribute(tracker, tracker->joules + tracker->watts * seconds_of(time_ns - tracker->read_at_ns),
              false, time_ns);
}

void energy_tracker_add(struct energy_tracker *tracker, double joules, int64_t time_ns,
                        int64_t now_ns)
{
    bool is_first = tracker->read_at_ns == 0;
    tracker->gap_ns = is_first ? 0 : time_ns - tracker->read_at_ns;
    if (tracker->gap_ns > 0)
        tracker->watts = (joules - tracker->joules) / seconds_of(tracker->gap_ns);
    tracker->updates += !is_first && joules > tracker->joules;
    tracker->joules = joules;
    tracker->read_at_ns = time_ns;
    if (is_first) {
        tracker->attributed_j = joules;
        tracker->attributed_until_ns = time_ns;
        interval_close(time_ns, SEARCH_IF_IDLE);
        accounting_skip(ENERGY);
    } else {
        attribute_until(tracker, tracker->is_delayed ? MAX(time_ns, now_ns) : time_ns);
    }
}

void energy_tracker_add_modelled(struct energy_tracker *tracker, double joules)
{
    tracker->read_at_ns = interval_last_end_ns();
    attribute(tracker, joules, true, tracker->read_at_ns);
}

void energy_tracker_flush(struct energy_tracker *tracker, int64_t now_ns)
{
    if (tracker->is_delayed && tracker->gap_ns > 0 && now_ns > tracker->attributed_until_ns &&
        !energy_tracker_is_stale(tracker, now_ns))
        attribute_until(tracker, now_ns);
}

bool energy_tracker_is_stale(const struct energy_tracker *tracker, int64_t now_ns)
{
    int64_t expected_ns =
        tracker->is_delayed ? MAX(tracker->period_ns, tracker->gap_ns) : tracker->period_ns;
    return now_ns - tracker->read_at_ns > STALE_PERIODS * expected_ns + STALE_GRACE;
}

int64_t energy_tracker_resolution_ns(const struct energy_tracker *tracker)
{
    int64_t min_ns = tracker->period_ns * (tracker->is_delayed ? DELAYED_PERIODS : 1);
    if (tracker->updates < MIN_UPDATES)
        return min_ns;
    return MAX(min_ns, accounting.whole_run.totals[ENERGY].time_ns / (int64_t)tracker->updates);
}
