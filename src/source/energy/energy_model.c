#include "source/energy/energy_model.h"

#include "base/clock.h"
#include "base/number.h"
#include "base/sysroot.h"
#include "base/text.h"
#include "source/source.h"

#include <stdlib.h>

enum { MAX_WATTS = 1000 };

struct model_source {
    struct watts watts;
    struct slot *energy;
    const struct slot *first_online;
    double joules;
    uint64_t busy_us;
    int64_t time_ns;
};

struct energy_model energy_model_for(const struct machine *machine, struct watts own)
{
    /* docs/energy.md gives the grounds for these ranges. */
    struct energy_model model = {.watts = UNKNOWN_CPU_WATTS, .low = 0.4, .high = 2.5};
    const char *whose = "an average server's";
    if (own.full > 0) {
        model = (struct energy_model){.watts = own, .low = 0.8, .high = 1.25};
        whose = "your";
    } else if (machine->model->watts.full > 0) {
        model = (struct energy_model){.watts = machine->model->watts, .low = 0.5, .high = 2};
        whose = "the published";
    }
    /* In whole numbers, since the locale may not write a decimal point. */
    long idle = lround(model.watts.idle * 100), full = lround(model.watts.full * 100);
    text_format(model.basis, sizeof model.basis, "%s %ld.%02ld to %ld.%02ld W per CPU", whose,
                idle / 100, idle % 100, full / 100, full % 100);
    return model;
}

int parse_watts(const char *text, struct watts *watts)
{
    *watts = (struct watts){0};
    if (!text && (!(text = secure_getenv("PRONY_WATTS")) || !*text))
        return 0;

    const char *rest = text;
    if (!scan_double(&rest, &watts->idle) || *rest != ':' ||
        !parse_double(rest + 1, &watts->full) || watts->idle < 0 || watts->full <= 0 ||
        watts->full < watts->idle || watts->full > MAX_WATTS)
        return fail(-EINVAL,
                    "'%s' is not IDLE:FULL, the watts for each CPU, such as 0.5:2.1 "
                    "(IDLE <= FULL <= %d)",
                    text, MAX_WATTS);
    return 0;
}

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

static void mark_estimate(struct slot *slot, const struct energy_model *model)
{
    if (slot) {
        slot->record.low = model->low;
        slot->record.high = model->high;
        slot_note(slot, model->basis);
    }
}

static int model_open(struct source_context *context, void *state)
{
    struct model_source *self = state;
    const struct machine *machine = context->machine;
    if (energy_is_measured(context) && !context->options->model_beside_sensors)
        return 0;
    if (!find_declared(context, SCOPE(CPU, machine->cpus[0].id), "busy_s"))
        return source_unavailable(context, -ENOENT, "mount /proc",
                                  "it needs busy time from /proc/stat");

    struct energy_model model = energy_model_for(machine, context->options->watts);
    self->watts = model.watts;
    self->first_online = find_declared(context, SCOPE(CPU, machine->cpus[0].id), "online_s");
    self->energy = declare_energy(context, SYSTEM_SCOPE, "wall_energy_estimate_j");
    mark_estimate(self->energy, &model);
    mark_estimate(find_declared(context, SYSTEM_SCOPE, "wall_power_estimate_w"), &model);
    for (size_t i = 0; i < machine->cpu_count; i++)
        slot_depend(self->energy,
                    find_declared(context, SCOPE(CPU, machine->cpus[i].id), "busy_s"));
    return 0;
}

/* It has the period of proc-stat, and so runs just after it on the same thread. */
static void model_sample(struct source_context *context, void *state)
{
    struct model_source *self = state;
    uint64_t busy_us = 0;
    size_t online = 0;
    for (size_t i = 0; i < self->energy->input_count; i++) {
        busy_us += self->energy->inputs[i]->word;
        online += self->energy->inputs[i]->known;
    }
    if (online == 0)
        return;

    if (self->time_ns > 0)
        self->joules +=
            self->watts.idle * (double)online * seconds_of(context->now_ns - self->time_ns) +
            (self->watts.full - self->watts.idle) * (double)(busy_us - self->busy_us) / 1e6;
    self->busy_us = busy_us;
    self->time_ns = context->now_ns;

    /* In a saved machine time stands still, which is not the same as idling. */
    if (sysroot_is_live() || context->edge == EDGE_FIRST || self->first_online->word > 0)
        slot_add(self->energy, rise(self->energy->word, (uint64_t)(self->joules * 1e6)));
}

const struct source energy_model_source = {
    .name = "energy-model",
    .summary = "wall energy, estimated from busy time and watts per CPU",
    .supplies = "*.wall_*_estimate_*",
    .quality = PRONY_ESTIMATED,
    .shortest_period_ns = 100 * MILLISECOND,
    .state_size = sizeof(struct model_source),
    .open = model_open,
    .sample = model_sample,
};
