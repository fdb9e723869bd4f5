#include "sampler/rollup.h"

#include "base/text.h"
#include "source/source.h"

/* Summed over many CPUs, these would overflow 64 bits within a machine's uptime. */
#define LARGE_QUANTITIES "clock_cycles clock_time_s cycles instructions flops"
enum { FEW_CPUS = 8, SCALE_DIVISOR = 1000 };

const struct source rollup_source = {.name = "sum"};

static bool is_part(const struct slot *slot)
{
    return scope_is_cpu_part(slot->record.scope);
}

static const char *quantity_of(const struct slot *slot)
{
    return meter_quantity(slot->record.name);
}

/* A total has the quality of its worst input. */
static void include(struct slot *total, struct slot *part)
{
    struct meter_record *record = &total->record;
    if (total->input_count == 0 || part->record.quality > record->quality) {
        record->quality = part->record.quality;
        memcpy(record->source, part->record.source, sizeof record->source);
    }
    if (*part->record.note)
        slot_note(total, part->record.note);
    slot_depend(total, part);
}

/* Dies lie within packages, and so on: a sum takes only the widest parts that have the meter. */
static void include_parts(struct slot *total, const struct catalog *catalog, const char *quantity)
{
    uint8_t widest = SCOPE_KINDS;
    for (size_t i = 0; i < catalog->count; i++) {
        const struct slot *slot = catalog->slots[i];
        if (is_part(slot) && slot->record.scope < widest &&
            strcmp(quantity_of(slot), quantity) == 0)
            widest = slot->record.scope;
    }
    for (size_t i = 0; i < catalog->count; i++) {
        struct slot *slot = catalog->slots[i];
        if (is_part(slot) && strcmp(quantity_of(slot), quantity) == 0 &&
            (slot->record.scope == widest || total->record.kind == PRONY_GAUGE))
            include(total, slot);
    }
}

static bool every_package_has(const struct source_context *context, const char *quantity)
{
    for (size_t i = 0; i < context->machine->package_count; i++)
        if (!find_declared(context, SCOPE(PACKAGE, i), quantity))
            return false;
    return true;
}

static void declare_sum(struct source_context *context, const struct slot *part)
{
    const char *quantity = quantity_of(part);
    if (part->record.scope == SCOPE_PACKAGE && !every_package_has(context, quantity))
        return;
    struct slot *total = declare_counter(context, SYSTEM_SCOPE, quantity, part->record.scale);
    if (!total)
        return;

    include_parts(total, context->catalog, quantity);
    if (strcmp(quantity, "energy_j") == 0) /* memory is outside the package's own figure */
        include_parts(total, context->catalog, "dram_energy_j");
    if (total->input_count > FEW_CPUS && has_word(LARGE_QUANTITIES, quantity))
        total->record.scale *= SCALE_DIVISOR;
}

static struct slot *sum_of(const struct source_context *context, const struct slot *part)
{
    struct slot *total = find_declared(context, SYSTEM_SCOPE, quantity_of(part));
    return total && total->context == context ? total : NULL;
}

static void declare_system_ratio(struct source_context *context, const struct slot *part)
{
    struct slot *above = sum_of(context, part->numerator);
    struct slot *below = part->denominator ? sum_of(context, part->denominator) : NULL;
    if (!above || (part->denominator && !below))
        return;
    struct slot *ratio =
        declare_ratio(context, SYSTEM_SCOPE, quantity_of(part), above, below, part->record.factor);
    if (ratio) {
        ratio->record.quality = above->record.quality;
        memcpy(ratio->record.source, above->record.source, sizeof ratio->record.source);
        slot_note(ratio, above->record.note);
    }
}

static void declare_gauge_total(struct source_context *context, const struct slot *part)
{
    if (!has_word("temp_c clock_mhz", quantity_of(part)))
        return;
    struct slot *total = declare_gauge(context, SYSTEM_SCOPE, quantity_of(part));
    if (total)
        include_parts(total, context->catalog, quantity_of(part));
}

/* A total is computed with its first input, so that must be the one that is sampled last. */
static void declare_gpu_total(struct source_context *context, const char *name,
                              const char *quantity)
{
    struct slot *total = NULL;
    for (size_t i = context->catalog->count; i-- > 0;) {
        struct slot *part = context->catalog->slots[i];
        if (part->record.scope != SCOPE_GPU || strcmp(quantity_of(part), quantity) != 0)
            continue;
        if (!total && !(total = declare_gauge(context, SYSTEM_SCOPE, meter_quantity(name))))
            return;
        total->record.kind = part->record.kind;
        total->record.scale = part->record.scale;
        include(total, part);
    }
    slot_note(total, "");
}

void rollups_declare(struct source_context *context)
{
    const struct catalog *catalog = context->catalog;
    size_t count = catalog->count;
    for (size_t i = 0; i < count; i++) {
        const struct slot *part = catalog->slots[i];
        if (!is_part(part) || find_declared(context, SYSTEM_SCOPE, quantity_of(part)))
            continue;
        if (part->record.kind == PRONY_COUNTER)
            declare_sum(context, part);
        else if (part->numerator)
            declare_system_ratio(context, part);
        else
            declare_gauge_total(context, part);
    }
    declare_gpu_total(context, GPU_TOTAL_ENERGY, "energy_j");
    declare_gpu_total(context, GPU_TOTAL_POWER, "power_w");
}

/* An offline CPU or a lost GPU adds nothing. A package with no reading makes the total unknown, but
 * its memory does so only after it has had a nonzero value: some boards list memory, and never
 * measure it. */
static bool leaves_gap(const struct slot *total, const struct slot *part, uint64_t word)
{
    return part->record.scope == SCOPE_PACKAGE &&
           ((word != WORD_UNKNOWN && word > 0) ||
            strcmp(quantity_of(part), quantity_of(total)) == 0);
}

static void update_sum(struct slot *total)
{
    uint64_t sum = 0, remainders = 0, divisor = 1;
    bool any = false, has_gap = false;
    for (size_t i = 0; i < total->input_count; i++) {
        const struct slot *part = total->inputs[i];
        uint64_t word = atomic_load_explicit(&part->last, memory_order_relaxed);
        bool known = atomic_load_explicit(&part->was_known, memory_order_relaxed);
        has_gap |= !known && leaves_gap(total, part, word);
        if (word == WORD_UNKNOWN)
            continue;
        any |= known;
        if (total->record.scale > part->record.scale) {
            divisor = SCALE_DIVISOR;
            remainders += word % SCALE_DIVISOR;
            word /= SCALE_DIVISOR;
        }
        sum += word;
    }
    total->word = sum + remainders / divisor;
    total->known = any && !has_gap;
}

static void update_gauge_total(struct slot *total)
{
    double sum = 0, count = 0, max = -INFINITY;
    for (size_t i = 0; i < total->input_count; i++) {
        const struct slot *part = total->inputs[i];
        if (!atomic_load_explicit(&part->was_known, memory_order_relaxed))
            continue;
        double value = gauge_value(atomic_load_explicit(&part->last, memory_order_relaxed));
        sum += value;
        count++;
        max = fmax(max, value);
    }
    const char *unit = total->record.unit;
    if (count > 0)
        slot_set(total, strcmp(unit, "C") == 0 ? max : strcmp(unit, "W") == 0 ? sum : sum / count);
}

void rollup_update(struct slot *slot)
{
    if (slot->record.kind == PRONY_COUNTER)
        update_sum(slot);
    else
        update_gauge_total(slot);
}
