#include "source/energy/power_model.h"

#include <string.h>

/* Short samples are noisier than those of a fit, and a curve holds a little way past its data. */
#define BUSY_MARGIN_PCT 10
#define CLOCK_MARGIN    1.1
#define EVENTS_MARGIN   1.5

bool model_takes(const struct power_model *model, enum power_input input)
{
    for (size_t i = 0; i < model->curve_count; i++)
        if (model->curves[i].inputs & INPUT_BIT(input))
            return true;
    return false;
}

bool model_takes_meter(const struct power_model *model, const char *quantity)
{
    for (int input = 0; input < POWER_INPUTS; input++)
        if (model_takes(model, input) && strcmp(input_names[input].quantity, quantity) == 0)
            return true;
    return false;
}

const struct power_curve *best_curve(const struct power_model *model, unsigned inputs)
{
    const struct power_curve *best = model->curves;
    for (const struct power_curve *curve = best; curve < model->curves + model->curve_count;
         curve++)
        if (!(curve->inputs & ~inputs) && curve->error_pct < best->error_pct)
            best = curve;
    return best;
}

static bool is_outside(enum power_input input, struct bounds seen, double value)
{
    if (input == INPUT_BUSY)
        return value < seen.low - BUSY_MARGIN_PCT || value > seen.high + BUSY_MARGIN_PCT;
    if (input == INPUT_CLOCK)
        return value < seen.low / CLOCK_MARGIN || value > seen.high * CLOCK_MARGIN;
    return value > seen.high * EVENTS_MARGIN;
}

bool extrapolation_add(struct extrapolation *count, const struct power_model *model,
                       const struct power_curve *curve, const double inputs[POWER_INPUTS])
{
    bool any = false;
    count->samples++;
    for (int input = 0; input < POWER_INPUTS; input++) {
        if ((curve->inputs & INPUT_BIT(input)) &&
            is_outside(input, model->seen[input], inputs[input])) {
            count->outside[input]++;
            any = true;
        }
    }
    return any;
}
