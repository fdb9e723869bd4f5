#include "model/fit.h"

#include "base/statistics.h"
#include "machine/cpu_list.h"
#include "model/regression.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>

enum { FEWEST_SAMPLES = 10, MOST_SAMPLES = 20000, FEWEST_FOLDS = 3, MOST_FOLDS = 10 };

#define LEAST_BUSY_SPREAD_PCT 25
#define LEAST_CLOCK_SPREAD    1.03
#define LEAST_RISE            1.05

/* A curve with more inputs is kept only if its error is below this share of a simpler one's. */
#define WORTHWHILE_ERROR 0.97

#define BUSY         INPUT_BIT(INPUT_BUSY)
#define CLOCK        INPUT_BIT(INPUT_CLOCK)
#define INSTRUCTIONS INPUT_BIT(INPUT_INSTRUCTIONS)
#define COUNTERS     (INSTRUCTIONS | INPUT_BIT(INPUT_CACHE_MISSES))

/* Each comes after its subsets. */
static const unsigned input_sets[] = {
    BUSY,
    BUSY | CLOCK,
    BUSY | INSTRUCTIONS,
    BUSY | COUNTERS,
    BUSY | CLOCK | INSTRUCTIONS,
    BUSY | CLOCK | COUNTERS,
};

static size_t count_samples(const struct power_logs *logs)
{
    size_t count = 0;
    for (size_t i = 0; i < logs->count; i++)
        count += logs->items[i].count;
    return count;
}

void assign_folds(struct power_logs *logs)
{
    size_t total = count_samples(logs), position = 0;
    for (size_t file = 0; file < logs->count; file++)
        for (size_t i = 0; i < logs->items[file].count; i++, position++)
            logs->items[file].samples[i].fold =
                logs->count >= FEWEST_FOLDS ? file % MOST_FOLDS : position * MOST_FOLDS / total;
}

/* Those that have these inputs, thinned evenly if there are too many. */
static struct sample_list samples_with(const struct power_logs *logs, unsigned inputs)
{
    struct sample_list list = {0};
    size_t stride = 1 + count_samples(logs) / MOST_SAMPLES, position = 0;
    for (const struct power_log *log = logs->items; log < logs->items + logs->count; log++) {
        for (size_t i = 0; i < log->count; i++) {
            struct power_sample sample = log->samples[i];
            sample.watts /= (double)log->platform.cpus;
            if (position++ % stride == 0 && !(inputs & ~known_inputs(sample.inputs)))
                *PUSH(list.items, list.count) = sample;
        }
    }
    return list;
}

struct input_summary {
    struct bounds seen; /* without the lowest and highest few; NAN if it was never known */
    double median;
};

static struct input_summary summarize_input(const struct sample_list *samples,
                                            enum power_input input)
{
    double *values = must(calloc(samples->count + 1, sizeof *values));
    size_t count = 0;
    for (size_t i = 0; i < samples->count; i++)
        if (!isnan(samples->items[i].inputs[input]))
            values[count++] = samples->items[i].inputs[input];
    sort_doubles(values, count);
    struct input_summary summary = {{NAN, NAN}, NAN};
    if (count > 0)
        summary =
            (struct input_summary){{quantile(values, count, 0.002), quantile(values, count, 0.998)},
                                   quantile(values, count, 0.5)};
    free(values);
    return summary;
}

static size_t count_folds(const struct sample_list *samples)
{
    unsigned folds = 0;
    for (size_t i = 0; i < samples->count; i++)
        folds |= 1U << samples->items[i].fold;
    return (size_t)__builtin_popcount(folds);
}

static int check_enough(const struct sample_list *samples)
{
    if (samples->count < FEWEST_SAMPLES || count_folds(samples) < 2)
        return fail(-ENODATA,
                    "only %zu samples have both busy time and power, and a fit needs %d; measure "
                    "for longer",
                    samples->count, FEWEST_SAMPLES);
    struct bounds busy = summarize_input(samples, INPUT_BUSY).seen;
    if (busy.high - busy.low < LEAST_BUSY_SPREAD_PCT)
        return fail(-ERANGE,
                    "too little spread of load: busy time is only from %.0f to %.0f%%, and a fit "
                    "needs a spread of %d points. Measure the machine both idle and loaded",
                    busy.low, busy.high, LEAST_BUSY_SPREAD_PCT);
    return 0;
}

static int check_same_machine(const struct power_logs *logs)
{
    const struct power_log *first = logs->items;
    if (first->platform.cpus > MAX_CPUS)
        return fail(-ERANGE, "%s has more CPUs than the limit of %d", first->name, MAX_CPUS);
    for (const struct power_log *log = first + 1; log < first + logs->count; log++) {
        if (!same_processor(&first->platform, &log->platform) ||
            first->platform.cpus != log->platform.cpus)
            return fail(-EINVAL,
                        "%s and %s are from different machines: %s with %zu CPUs, and %s "
                        "with %zu",
                        first->name, log->name, first->platform.processor, first->platform.cpus,
                        log->platform.processor, log->platform.cpus);
        if (first->is_of_packages != log->is_of_packages)
            return fail(-EINVAL,
                        "%s has %s and %s has %s, which measure different things; choose "
                        "one with --power",
                        first->name, first->meter, log->name, log->meter);
    }
    return 0;
}

static double mean_error(const struct power_curve *curve, const struct sample_list *samples)
{
    double sum = 0;
    for (size_t i = 0; i < samples->count; i++)
        sum += fabs(curve_watts(curve, samples->items[i].inputs) / samples->items[i].watts - 1);
    return sum / (double)samples->count;
}

/* Power rises with the clock itself where the voltage is fixed, and with its cube where the voltage
 * follows it. */
static void fit_with_best_exponent(struct power_curve *curve, const struct sample_list *samples)
{
    static const double exponents[] = {3, 2.5, 2, 1.5, 1};
    struct power_curve trial = *curve;
    double least = INFINITY;
    for (size_t i = 0; i < (curve->inputs & CLOCK ? LENGTH(exponents) : 1); i++) {
        trial.clock_exponent = exponents[i];
        fit_curve(&trial, samples, NO_FOLD);
        double error = mean_error(&trial, samples);
        if (error < least) {
            least = error;
            *curve = trial;
        }
    }
}

/* The range holds the middle 90% of the errors. */
static void cross_validate(struct power_curve *curve, const struct sample_list *samples)
{
    double *ratios = must(calloc(samples->count, sizeof *ratios)), sum = 0;
    for (size_t fold = 0; fold < MOST_FOLDS; fold++) {
        struct power_curve trained = *curve;
        bool is_trained = false;
        for (size_t i = 0; i < samples->count; i++) {
            const struct power_sample *sample = &samples->items[i];
            if (sample->fold != fold)
                continue;
            if (!is_trained)
                fit_curve(&trained, samples, fold);
            is_trained = true;
            double share = curve_watts(&trained, sample->inputs) / sample->watts;
            share = fmin(fmax(share, 1 / WIDEST_RANGE), WIDEST_RANGE);
            sum += fabs(share - 1);
            ratios[i] = 1 / share;
        }
    }
    sort_doubles(ratios, samples->count);
    curve->error_pct = 100 * sum / (double)samples->count;
    curve->range = (struct bounds){fmin(quantile(ratios, samples->count, 0.05), 1),
                                   fmax(quantile(ratios, samples->count, 0.95), 1)};
    free(ratios);
}

static void try_inputs(struct model_fit *fit, const struct power_logs *logs, unsigned inputs)
{
    struct power_model *model = &fit->model;
    struct sample_list samples = samples_with(logs, inputs);
    struct input_summary clock = summarize_input(&samples, INPUT_CLOCK);
    struct power_curve curve = {inputs, .reference_mhz = round(clock.median)};
    if (2 * samples.count >= fit->samples && check_enough(&samples) == 0 &&
        (!(inputs & CLOCK) || clock.seen.high >= LEAST_CLOCK_SPREAD * clock.seen.low)) {
        fit_with_best_exponent(&curve, &samples);
        cross_validate(&curve, &samples);
        if (inputs == BUSY ||
            curve.error_pct < WORTHWHILE_ERROR * best_curve(model, inputs)->error_pct)
            model->curves[model->curve_count++] = curve;
    }
    free(samples.items);
}

int model_fit(struct model_fit *fit, const struct power_logs *logs, json_t *warnings)
{
    const struct power_log *first = logs->items;
    struct sample_list samples = samples_with(logs, BUSY);
    *fit = (struct model_fit){{first->platform, first->is_of_packages},
                              first->meter,
                              samples.count,
                              count_folds(&samples)};
    for (int input = 0; input < POWER_INPUTS; input++)
        fit->model.seen[input] = summarize_input(&samples, input).seen;

    int status = check_same_machine(logs);
    if (status == 0)
        status = check_enough(&samples);
    free(samples.items);
    for (size_t i = 0; status == 0 && i < LENGTH(input_sets); i++)
        try_inputs(fit, logs, input_sets[i]);

    const double *watts = fit->model.curves->watts;
    if (status == 0 && watts[CURVE_KNOTS - 1] < LEAST_RISE * watts[0])
        json_append_printf(warnings, "power hardly rises with the load; check that the meter "
                                     "measures this machine, and that its clock is right");
    return status;
}
