#include "top/dials.h"

#include "base/array.h"
#include "base/text.h"
#include "measure/thresholds.h"

/* A clock this far under its base has been held back, if the CPU had work. */
#define SLOW_SHARE  0.95
#define WORKING_PCT 50

/* The shortest bar stands for a range of values; this tells next to nothing from a little. */
#define FAINT_SHARE 0.02

static const struct {
    const char *name, *unit;
    int decimals;
    struct range range; /* a top of 0 follows the peak */
    double warm, hot;
} looks[DIALS] = {
    [DIAL_BUSY] = {"busy", "%", 1, {0, 100}, INFINITY, INFINITY},
    [DIAL_CLOCK] = {"clock", "MHz", 0, {0, 0}, INFINITY, INFINITY},
    [DIAL_STEAL] = {"steal", "%", 1, {0, 25}, 100 * STEAL_SHARE, 400 * STEAL_SHARE},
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

void draw_bar(int row, int column, enum ink ink, double value, struct range range)
{
    /* No full block: those of neighbouring rows would run together. */
    static const char *const blocks[] = {"▁", "▂", "▃", "▄", "▅", "▆", "▇"};
    static const char *const ascii[] = {"_", ".", ":", "-", "=", "*", "#"};
    const size_t tallest = LENGTH(blocks) - 1;
    if (isnan(value))
        return;
    double share = fmin(fmax((value - range.low) / (range.high - range.low), 0), 1);
    if (ink == INK_PLAIN)
        ink = share < FAINT_SHARE ? INK_FAINT : INK_CALM;
    terminal_put(row, column, ink, "%s",
                 (terminal_has_utf8() ? blocks : ascii)[lround(share * (double)tallest)]);
}

void draw_history(const struct parts *parts, const struct part *part, enum dial dial, int row,
                  int column, int width)
{
    struct range range = dial_range(parts, part->scope.kind, dial);
    for (int age = 0; age < width; age++) {
        double value = trace_at(parts, &part->traces[dial], (size_t)age);
        draw_bar(row, column + width - 1 - age,
                 dial == DIAL_CLOCK ? INK_PLAIN : dial_ink(part, dial, value), value, range);
    }
}
