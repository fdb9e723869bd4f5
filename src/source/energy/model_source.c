/* Energy by a power model, from the meters of the other sources. */
#include "base/number.h"
#include "base/sysroot.h"
#include "base/text.h"
#include "source/energy/energy_model.h"

#include <stdlib.h>

enum counter { BUSY, ONLINE, CYCLES, CLOCK_TIME, INSTRUCTIONS, CACHE_MISSES, COUNTERS };

static const struct counter_input {
    const char *quantity;
    enum power_input input;
} counter_inputs[COUNTERS] = {
    [BUSY] = {"busy_s", INPUT_BUSY},
    [ONLINE] = {"online_s", INPUT_BUSY},
    [CYCLES] = {"clock_cycles", INPUT_CLOCK},
    [CLOCK_TIME] = {"clock_time_s", INPUT_CLOCK},
    [INSTRUCTIONS] = {"instructions", INPUT_INSTRUCTIONS},
    [CACHE_MISSES] = {"cache_misses", INPUT_CACHE_MISSES},
};

/* NULL for those that the CPU lacks, or that the curve does not need. */
struct cpu_inputs {
    struct slot *counters[COUNTERS];
    struct slot *clock; /* a gauge, where the clock has no counters */
    uint64_t words[COUNTERS];
};

struct model_source {
    struct energy_model model;
    const struct power_curve *curve;
    struct cpu_inputs *cpus;
    struct slot *energy, *extrapolated;
    struct extrapolation *extrapolation, unreported;

    double inputs[POWER_INPUTS];
    double joules;
    int64_t time_ns;
};

/* The packages' sum is the machine's energy only if none is missing from it. */
static bool energy_is_measured(struct source_context *context)
{
    size_t measured = 0, count = context->machine->package_count;
    for (size_t i = 0; i < count; i++)
        measured += find_declared(context, SCOPE(PACKAGE, i), "energy_j") != NULL;
    if (measured > 0 && measured < count) {
        char reason[96];
        text_format(reason, sizeof reason, "only %zu of the %zu packages have an energy sensor",
                    measured, count);
        declare_absent(context, SYSTEM_SCOPE, "energy_j", reason);
        declare_absent(context, SYSTEM_SCOPE, "power_w", reason);
    }
    return measured == count || find_declared(context, SYSTEM_SCOPE, "platform_energy_j");
}

/* A probe's clock is too coarse to be raised to a power. */
static struct slot *find_measured(const struct source_context *context, const struct cpu *cpu,
                                  const char *quantity)
{
    struct slot *slot = find_declared(context, SCOPE(CPU, cpu->id), quantity);
    return slot && slot->record.quality == PRONY_MEASURED ? slot : NULL;
}

static unsigned available_inputs(const struct source_context *context)
{
    const struct cpu *first = context->machine->cpus;
    unsigned inputs = find_measured(context, first, "clock_mhz") ? INPUT_BIT(INPUT_CLOCK) : 0;
    for (const struct counter_input *each = counter_inputs; each < counter_inputs + COUNTERS;
         each++)
        inputs |= find_measured(context, first, each->quantity) ? INPUT_BIT(each->input) : 0;
    return inputs;
}

static void depend_on_cpu(struct source_context *context, struct model_source *self, size_t index)
{
    const struct cpu *cpu = &context->machine->cpus[index];
    struct cpu_inputs *inputs = &self->cpus[index];
    for (int i = 0; i < COUNTERS; i++) {
        if (self->curve->inputs & INPUT_BIT(counter_inputs[i].input))
            inputs->counters[i] = find_measured(context, cpu, counter_inputs[i].quantity);
        slot_depend(self->energy, inputs->counters[i]);
    }
    if ((self->curve->inputs & INPUT_BIT(INPUT_CLOCK)) && !inputs->counters[CYCLES])
        inputs->clock = find_measured(context, cpu, "clock_mhz");
    slot_depend(self->energy, inputs->clock);
}

static void mark_estimate(struct slot *slot, const struct model_source *self)
{
    if (slot) {
        slot->record.low = self->curve->range.low;
        slot->record.high = self->curve->range.high;
        slot_note(slot, self->model.basis);
    }
}

static int model_open(struct source_context *context, void *state)
{
    struct model_source *self = state;
    const struct machine *machine = context->machine;
    const struct source_options *options = context->options;
    bool is_measured = energy_is_measured(context);
    if (is_measured && !options->model_beside_sensors && options->model.fitted.curve_count == 0)
        return 0;
    unsigned available = available_inputs(context);
    if (!(available & INPUT_BIT(INPUT_BUSY)))
        return source_unavailable(context, -ENOENT, "mount /proc",
                                  "it needs busy time from /proc/stat");
    if (!(self->cpus = calloc(machine->cpu_count, sizeof *self->cpus)))
        return fail_no_memory();

    self->model = energy_model_for(machine, &options->model);
    self->curve = best_curve(&self->model.power, available);
    self->inputs[INPUT_CLOCK] = NAN;
    self->energy = declare_energy(context, SYSTEM_SCOPE, "wall_energy_estimate_j");
    mark_estimate(self->energy, self);
    mark_estimate(find_declared(context, SYSTEM_SCOPE, "wall_power_estimate_w"), self);
    for (size_t i = 0; i < machine->cpu_count; i++)
        depend_on_cpu(context, self, i);

    if (self->model.is_fitted) {
        bool is_spare = is_measured && options->model_beside_sensors;
        self->extrapolation = options->model.extrapolation && !is_spare
                                  ? options->model.extrapolation
                                  : &self->unreported;
        self->extrapolated = declare_gauge(context, SYSTEM_SCOPE, "model_extrapolated_pct");
        slot_depend(self->extrapolated, self->energy);
    }
    return 0;
}

/* A source on our own thread has just been sampled. Any other gives its last frame. */
static uint64_t latest_word(const struct source_context *context, const struct slot *slot)
{
    if (slot && slot->context->thread == context->thread)
        return slot->known ? slot->word : WORD_UNKNOWN;
    return slot ? atomic_load_explicit(&slot->last, memory_order_relaxed) : WORD_UNKNOWN;
}

/* Since the last frame, over all CPUs. */
struct frame_totals {
    double rises[COUNTERS];
    double cpus[COUNTERS]; /* on which each is known */
    double clock_sum, clock_count;
};

static void add_cpu(struct frame_totals *totals, const struct source_context *context,
                    struct cpu_inputs *cpu)
{
    for (int i = 0; i < COUNTERS; i++) {
        uint64_t word = latest_word(context, cpu->counters[i]);
        if (word == WORD_UNKNOWN)
            continue;
        totals->rises[i] += (double)rise(cpu->words[i], word) * cpu->counters[i]->record.scale;
        totals->cpus[i]++;
        cpu->words[i] = word;
    }
    double mhz = gauge_value(latest_word(context, cpu->clock));
    if (!isnan(mhz)) {
        totals->clock_sum += mhz;
        totals->clock_count++;
    }
}

/* Busy time and the clock keep their values through a frame that is too short to tell them. */
static void update_inputs(double *inputs, const struct frame_totals *totals, double cpu_s)
{
    const double *rises = totals->rises;
    if (rises[ONLINE] > 0)
        inputs[INPUT_BUSY] = 100 * rises[BUSY] / rises[ONLINE];
    if (rises[CLOCK_TIME] > 0)
        inputs[INPUT_CLOCK] = rises[CYCLES] / rises[CLOCK_TIME] / 1e6;
    else if (totals->clock_count > 0)
        inputs[INPUT_CLOCK] = totals->clock_sum / totals->clock_count;
    inputs[INPUT_INSTRUCTIONS] = totals->cpus[INSTRUCTIONS] > 0 ? rises[INSTRUCTIONS] / cpu_s : NAN;
    inputs[INPUT_CACHE_MISSES] = totals->cpus[CACHE_MISSES] > 0 ? rises[CACHE_MISSES] / cpu_s : NAN;
}

static void model_sample(struct source_context *context, void *state)
{
    struct model_source *self = state;
    struct frame_totals totals = {0};
    for (size_t i = 0; i < context->machine->cpu_count; i++)
        add_cpu(&totals, context, &self->cpus[i]);
    if (totals.cpus[BUSY] == 0)
        return;

    double cpu_s = totals.cpus[BUSY] * seconds_of(context->now_ns - self->time_ns);
    if (self->time_ns > 0 && cpu_s > 0) {
        update_inputs(self->inputs, &totals, cpu_s);
        const struct power_curve *curve =
            best_curve(&self->model.power, known_inputs(self->inputs));
        self->joules += curve_watts(curve, self->inputs) * cpu_s;
    }
    self->time_ns = context->now_ns;
    if (self->extrapolation && totals.rises[ONLINE] > 0)
        slot_set(self->extrapolated,
                 100 * extrapolation_add(self->extrapolation, &self->model.power, self->curve,
                                         self->inputs));

    /* In a saved machine time stands still, which is not the same as idling. */
    if (sysroot_is_live() || context->edge == EDGE_FIRST || self->cpus->words[ONLINE] > 0)
        slot_add(self->energy, rise(self->energy->word, (uint64_t)(self->joules * 1e6)));
}

static void model_close(void *state)
{
    free(((struct model_source *)state)->cpus);
}

const struct source energy_model_source = {
    .name = "energy-model",
    .summary = "wall energy, estimated by a power model",
    .supplies = "*.wall_*_estimate_*",
    .quality = PRONY_ESTIMATED,
    /* The period of proc-stat, so that it runs just after that on the same thread. */
    .shortest_period_ns = 100 * MILLISECOND,
    .state_size = sizeof(struct model_source),
    .open = model_open,
    .sample = model_sample,
    .close = model_close,
};
