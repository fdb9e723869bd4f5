#include "get/snapshot.h"

#include "base/text.h"
#include "client/accumulator.h"
#include "util/alloc.h"

/* What every ring is sure to hold. */
#define LONGEST_LOOK_BACK (2 * SECOND)

static void accumulate(struct board_accumulator *frames, struct connection *connection,
                       int64_t span_ns)
{
    if (board_accumulator_open(frames, connection->board) < 0)
        out_of_memory();
    if (!connection->sampler) {
        board_accumulator_update(frames);
        board_accumulator_restart(frames);
    }
    int64_t now_ns = monotonic_ns(), end_ns = now_ns + span_ns;
    for (; frames->ring_count > 0 && now_ns < end_ns; board_accumulator_update(frames))
        sleep_until(now_ns = end_ns - now_ns > SECOND ? now_ns + SECOND : end_ns);
    connection_stop(connection);
    board_accumulator_update(frames);
}

/* `mean` is NAN if we did not wait, or the ring is slower than the span. */
static double shared_value(const struct prony_meter *meter, double mean, int64_t span_ns)
{
    struct prony_reading reading;
    bool is_averaged = meter->record.kind == PRONY_GAUGE && meter->record.scope != SCOPE_APP;
    if (is_averaged)
        prony_meter_average(meter, span_ns, &reading);
    else
        prony_meter_read(meter, &reading);
    if (reading.flags & PRONY_STALE)
        return NAN;
    return is_averaged && !isnan(mean) ? mean : reading.value;
}

void take_snapshot(struct connection *connection, const char *const *globs, int64_t span_ns,
                   struct figures *figures)
{
    struct board_accumulator frames = {0};
    if (connection->sampler || span_ns > LONGEST_LOOK_BACK)
        accumulate(&frames, connection, span_ns);

    const struct prony_meter *meter;
    for (size_t at = 0; (meter = connection_next_meter(connection, &at));) {
        const struct meter_record *record = &meter->record;
        if (!matches_globs(globs, record->name))
            continue;
        double value = summary_value(board_accumulator_find(&frames, record->name));
        bool is_ours = connection->sampler && record->scope != SCOPE_APP;
        figures_add(figures, record, is_ours ? value : shared_value(meter, value, span_ns));
    }
    board_accumulator_close(&frames);
    figures_sort(figures);
}
