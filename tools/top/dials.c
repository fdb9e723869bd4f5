#include "top/dials.h"

#include "base/array.h"
#include "base/text.h"
#include "report/thresholds.h"

/* A clock this far under its base has been held back, if the CPU had work. */
#define SLOW_SHARE  0.95
#define WORKING_PCT 50

static const struct {
    const char *name, *unit;
    int decimals;
    struct range range; /* a top of 0 follows the peak */
    double warm, hot;
} looks[DIALS] = {
    [DIAL_BUSY] = {"busy", "%", 1, {0, 100}, INFINITY, INFINITY},
    [DIAL_CLOCK] = {"clock", "MHz", 0, {0, 0}, INFINITY, INFINITY},
    [DIAL_STEAL] = {"steal", "%", 1, {0, 25}, 2, 10},
    [DIAL_TEMP] = {"temp", "C", 0, {20, 100}, 80, 95},
    [DIAL_POWER] = {"power", "W", 1, {0, 0}, INFINITY, INFINITY},
    [DIAL_CONTENTION] = {"memory", "%", 1, {0, 50}, CONTENDED_PCT, 2 * CONTENDED_PCT},
};

const char *dial_name(enum dial dial)
{
    return looks[dial].name;
}

const char *dial_unit(enum dial dial)
{
    return looks[dial].unit;
}

struct amount dial_number(const struct trace *trace, enum dial dial)
{
    struct amount amount = {"-"};
    if (!isnan(trace->value))
        text_format(amount.text, sizeof amount.text, "%s%.*f",
                    trace->quality == PRONY_ESTIMATED ? "~" : "", looks[dial].decimals,
                    trace->value);
    return amount;
}

enum ink dial_ink(const struct part *part, enum dial dial, double value)
{
    if (isnan(value))
        return INK_FAINT;
    if (dial == DIAL_CLOCK && value < SLOW_SHARE * part->base_mhz &&
        part->traces[DIAL_BUSY].value >= WORKING_PCT)
        return INK_WARM;
    return value >= looks[dial].hot ? INK_HOT : value >= looks[dial].warm ? INK_WARM : INK_PLAIN;
}

struct range dial_range(const struct parts *parts, enum scope_kind kind, enum dial dial)
{
    struct range range = looks[dial].range;
    if (range.high == 0)
        range.high = fmax(parts->peaks[dial == DIAL_CLOCK ? SCOPE_CPU : kind][dial], 1);
    return range;
}

const char *bar_for(double value, struct range range)
{
    static const char *const blocks[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
    static const char *const ascii[] = {"_", ".", ":", "-", "=", "+", "*", "#"};
    const size_t steps = LENGTH(blocks);
    if (isnan(value))
        return " ";
    double step = (value - range.low) / (range.high - range.low) * (double)steps;
    return (terminal_has_utf8() ? blocks : ascii)[(size_t)fmin(fmax(step, 0), (double)steps - 1)];
}

void draw_history(const struct parts *parts, const struct part *part, enum dial dial, int row,
                  int column, int width)
{
    struct range range = dial_range(parts, part->scope.kind, dial);
    for (int age = 0; age < width; age++) {
        double value = trace_at(parts, &part->traces[dial], (size_t)age);
        enum ink ink = dial == DIAL_CLOCK ? INK_PLAIN : dial_ink(part, dial, value);
        if (!isnan(value))
            terminal_put(row, column + width - 1 - age, ink == INK_PLAIN ? INK_CALM : ink, "%s",
                         bar_for(value, range));
    }
}
