#include "source/clock/clock_feedback.h"

#include "source/common/sensors.h"

void clock_feedback_declare(struct clock_feedback *clock, struct source_context *context,
                            const struct cpu *cpu, double reference_mhz)
{
    *clock = (struct clock_feedback){
        .slots = declare_clock(context, cpu),
        .reference_mhz = reference_mhz,
    };
}

void clock_feedback_add(struct clock_feedback *clock, const struct source_context *context,
                        struct feedback gain)
{
    if (context->edge == EDGE_FIRST || gain.delivered == 0 || gain.reference == 0)
        gain = (struct feedback){0};
    clock->moved |= gain.reference > 0;
    if (!clock->moved && context->edge != EDGE_FIRST)
        return;

    double time_ns = (double)gain.reference * 1e3 / clock->reference_mhz;
    slot_add(clock->slots.cycles, gain.delivered);
    slot_add(clock->slots.time, take_integer_part(&clock->fraction_ns, time_ns));
}

void clock_feedback_update(struct clock_feedback *clock, const struct source_context *context,
                           const struct feedback *totals)
{
    struct feedback last = clock->last;
    bool had_last = clock->has_last;
    clock->has_last = totals != NULL;
    if (!totals)
        return;

    clock->last = *totals;
    struct feedback gain = {0};
    if (had_last && totals->delivered >= last.delivered && totals->reference >= last.reference)
        gain = (struct feedback){totals->delivered - last.delivered,
                                 totals->reference - last.reference};
    clock_feedback_add(clock, context, gain);
}
