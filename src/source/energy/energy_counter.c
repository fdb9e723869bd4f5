#include "source/energy/energy_counter.h"

#include "base/array.h"
#include "base/clock.h"
#include "source/common/sensors.h"

#include <stdlib.h>

/* More than any package draws: a counter cannot wrap sooner than it would at this power. */
enum { MAX_WATTS = 1000, READS_PER_WRAP = 4 };
#define LONGEST_PERIOD  (10 * SECOND)
#define SHORTEST_PERIOD MILLISECOND

/* Two counters that seemed to be one are parted after differing in this many samples running. */
enum { DISAGREEMENTS_TO_PART = 2 };

struct energy_counter {
    struct energy_sensor sensor;
    struct slot *own, *sum;
    struct energy_counter *first;    /* of those in the same sum */
    struct energy_counter *original; /* that this one seems to mirror, or NULL */
    unsigned disagreements;

    uint64_t steps;
    int64_t read_at_ns; /* 0 until there is a reading to count from */
    uint64_t total_uj, summed_uj;
    double fraction_uj;
    bool moved, known;
    bool owes_gap;
};

const char *energy_quantity(enum energy_domain domain)
{
    static const char *const quantities[ENERGY_DOMAINS] = {
        [ENERGY_PACKAGE] = "energy_j",           [ENERGY_CORES] = "core_energy_j",
        [ENERGY_GPU] = "gpu_energy_j",           [ENERGY_DRAM] = "dram_energy_j",
        [ENERGY_PLATFORM] = "platform_energy_j",
    };
    return quantities[domain];
}

bool core_energy_is_wanted(const struct source_context *context)
{
    for (size_t i = 0; i < context->machine->cpu_count; i++) {
        const struct cpu *cpu = &context->machine->cpus[i];
        struct scope scopes[] = {SCOPE(CORE, cpu->core), SCOPE(PACKAGE, cpu->package)};
        for (size_t k = 0; k < LENGTH(scopes); k++)
            if (meter_is_wanted(context, scopes[k], "core_energy_j") ||
                meter_is_wanted(context, scopes[k], "core_power_w"))
                return true;
    }
    return false;
}

/* False where the counter fell, and we cannot tell from how high. */
static bool distance(const struct energy_sensor *sensor, uint64_t from, uint64_t to,
                     uint64_t *steps)
{
    *steps = to >= from ? to - from : sensor->modulus - from + to;
    return to >= from || from <= sensor->modulus || sensor->is_total;
}

static double wrap_ns(const struct energy_sensor *sensor)
{
    /* With no modulus a wrap shows only as a fall, so assume the smallest of real hardware. */
    const double smallest_range_uj = 65e9;
    double range_uj =
        sensor->modulus ? (double)sensor->modulus * sensor->step_uj : smallest_range_uj;
    return sensor->is_total ? INFINITY : range_uj * 1e3 / MAX_WATTS;
}

static struct energy_counter *first_in_sum(const struct energy_counters *counters,
                                           const struct energy_sensor *sensor)
{
    for (size_t i = 0; i < counters->count; i++) {
        const struct energy_sensor *other = &counters->items[i].sensor;
        if (other->domain == sensor->domain &&
            (sensor->domain == ENERGY_PLATFORM || other->package == sensor->package))
            return &counters->items[i];
    }
    return NULL;
}

int energy_counters_add(struct energy_counters *counters, struct energy_sensor sensor)
{
    uint64_t steps = 0;
    if (!sensor.is_total &&
        (!counters->read(counters, sensor.key, &steps) || (steps == 0 && !sensor.may_be_zero)))
        return -ENODATA;
    if (sensor.domain == ENERGY_PLATFORM && first_in_sum(counters, &sensor))
        return 0;
    struct energy_counter *counter = APPEND(counters->items, counters->count);
    if (!counter)
        return fail_no_memory();
    counter->sensor = sensor;
    return 0;
}

/* One counter under two names: read between two reads of the other, it lies between them. */
static bool is_mirror(struct energy_counters *counters, const struct energy_sensor *sensor,
                      const struct energy_sensor *original)
{
    uint64_t before, between, after, part, whole;
    return counters->read(counters, original->key, &before) &&
           counters->read(counters, sensor->key, &between) &&
           counters->read(counters, original->key, &after) &&
           distance(original, before, between, &part) &&
           distance(original, before, after, &whole) && part <= whole;
}

static void find_mirrors(struct energy_counters *counters)
{
    for (size_t i = 0; i < counters->count; i++) {
        struct energy_counter *counter = &counters->items[i];
        const struct energy_sensor *sensor = &counter->sensor;
        counter->first = first_in_sum(counters, sensor);
        if (counter->first != counter && sensor->part.kind != SCOPE_CORE && !sensor->is_total &&
            is_mirror(counters, sensor, &counter->first->sensor)) {
            counter->original = counter->first;
            counter->sensor.is_part = counter->first->sensor.is_part = false;
        }
    }
}

void energy_counters_declare(struct energy_counters *counters, struct source_context *context)
{
    find_mirrors(counters);
    /* For the kernel's totals too: its own timer is too slow for a package of over 200 W. */
    double period_ns = (double)LONGEST_PERIOD;
    for (size_t i = 0; i < counters->count; i++) {
        struct energy_counter *counter = &counters->items[i];
        const struct energy_sensor *sensor = &counter->sensor;
        const char *quantity = energy_quantity(sensor->domain);
        struct scope whole =
            sensor->domain == ENERGY_PLATFORM ? SYSTEM_SCOPE : SCOPE(PACKAGE, sensor->package);
        counter->sum = counter->first == counter ? declare_energy(context, whole, quantity)
                                                 : counter->first->sum;
        if (counter->sum && sensor->is_part && sensor->part.index != UNNAMED_PART)
            counter->own = declare_energy(context, sensor->part, quantity);
        if (counter->sum)
            period_ns = fmin(period_ns, wrap_ns(sensor) / READS_PER_WRAP);
    }
    context->longest_period_ns = (int64_t)fmax((double)SHORTEST_PERIOD, period_ns);
}

/* Until its first rise, a counter that is unknown is taken to be waiting for one. So energy that
 * was lost before then is shown by a gap just after it, or else at the end. */
static void defer_early_gap(struct energy_counter *counter, bool followed, enum edge edge)
{
    bool has_risen = counter->summed_uj > 0;
    counter->owes_gap |= !followed && !has_risen;
    if (counter->owes_gap && (has_risen || edge == EDGE_LAST))
        counter->owes_gap = counter->known = false;
}

/* Gives whether the counter has changed since its last read. */
static bool advance(struct energy_counters *counters, struct energy_counter *counter,
                    const struct source_context *context)
{
    const struct energy_sensor *sensor = &counter->sensor;
    uint64_t steps, gain;
    counter->known = false;
    if (!counters->read(counters, sensor->key, &steps))
        return false;

    /* The frame's time may be long past, if this thread was stopped in between. */
    int64_t now_ns = monotonic_ns();
    bool changed = counter->read_at_ns && steps != counter->steps;
    counter->moved |= changed;
    counters->any_moved |= changed;
    bool followed = context->edge == EDGE_FIRST;
    if (context->edge == EDGE_FIRST) {
        counter->known = true;
    } else if (counter->read_at_ns && distance(sensor, counter->steps, steps, &gain)) {
        /* After a long gap the gain is still the least that was used. An idle GPU does rest. */
        counter->total_uj +=
            take_integer_part(&counter->fraction_uj, (double)gain * sensor->step_uj);
        followed = (double)(now_ns - counter->read_at_ns) < wrap_ns(sensor);
        counter->known =
            followed && (sensor->domain == ENERGY_GPU ? counters->any_moved : counter->moved);
    }
    defer_early_gap(counter, followed, context->edge);
    counter->steps = steps;
    counter->read_at_ns = now_ns;
    return changed;
}

static void check_mirror(struct energy_counters *counters, struct energy_counter *counter,
                         const struct source_context *context)
{
    if (counter->steps == counter->original->steps ||
        is_mirror(counters, &counter->sensor, &counter->original->sensor))
        counter->disagreements = 0;
    else if (++counter->disagreements == DISAGREEMENTS_TO_PART || context->edge == EDGE_LAST)
        counter->original = NULL;
}

/* A suspend may reset the counters, and the monotonic clock does not show it. */
static void restart_after_suspend(struct energy_counters *counters)
{
    int64_t before_ns = monotonic_ns(), boot_ns = clock_ns(CLOCK_BOOTTIME);
    if (boot_ns - monotonic_ns() > counters->slept_ns + 100 * MILLISECOND)
        for (size_t i = 0; i < counters->count; i++)
            counters->items[i].read_at_ns = 0;
    counters->slept_ns = boot_ns - before_ns;
}

void energy_counters_sample(struct source_context *context, void *state)
{
    struct energy_counters *counters = state;
    struct energy_counter *end = counters->items + counters->count;
    restart_after_suspend(counters);
    for (struct energy_counter *counter = counters->items; counter < end; counter++) {
        if (!counter->sum)
            continue;
        bool changed = advance(counters, counter, context);
        if (counter->original && (changed || counter->disagreements > 0))
            check_mirror(counters, counter, context);
        if (counter->original || !counter->known)
            continue;
        slot_add(counter->own, counter->total_uj - counter->summed_uj);
        slot_add(counter->sum, counter->total_uj - counter->summed_uj);
        counter->summed_uj = counter->total_uj;
    }

    /* A silent die leaves a hole in its package's sum. A silent core is only offline. */
    for (struct energy_counter *counter = counters->items; counter < end; counter++)
        if (counter->sum && !counter->known && !counter->original &&
            counter->sensor.part.kind != SCOPE_CORE)
            counter->sum->known = false;
}

void energy_counters_free(struct energy_counters *counters)
{
    free(counters->items);
}
