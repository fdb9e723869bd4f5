#include "source/source.h"

#include "base/array.h"
#include "base/sysroot.h"
#include "base/text.h"

#include <search.h>
#include <stdlib.h>

/* A slot starts with its name, so the tree can be searched with a name alone. */
static_assert(offsetof(struct slot, record.name) == 0, "the name is the key");

static int compare_names(const void *a, const void *b)
{
    return strcmp(a, b);
}

static void free_slot(void *slot)
{
    free(((struct slot *)slot)->inputs);
    free(slot);
}

void catalog_free(struct catalog *catalog)
{
    tdestroy(catalog->by_name, free_slot);
    free(catalog->slots);
    free(catalog->absences);
}

void catalog_withdraw(struct catalog *catalog, size_t count)
{
    while (catalog->count > count) {
        struct slot *slot = catalog->slots[--catalog->count];
        tdelete(slot, &catalog->by_name, compare_names);
        free_slot(slot);
    }
}

struct slot *catalog_find(const struct catalog *catalog, const char *name)
{
    struct slot **found = tfind(name, &catalog->by_name, compare_names);
    return found ? *found : NULL;
}

void slot_note(struct slot *slot, const char *note)
{
    if (slot)
        text_copy(slot->record.note, sizeof slot->record.note, note);
}

void slot_depend(struct slot *slot, struct slot *input)
{
    if (!slot || !input)
        return;
    struct slot **place = APPEND(slot->inputs, slot->input_count);
    if (place)
        *place = input;
    else
        slot->context->catalog->status = -ENOMEM;
}

void source_set_remedy(struct source_context *context, const char *remedy)
{
    text_copy(context->remedy, sizeof context->remedy, remedy);
}

int source_require_live(struct source_context *context)
{
    if (sysroot_is_live())
        return 0;
    return source_unavailable(context, -ENOTSUP, "run on that machine itself, with no --sysroot",
                              "it needs the live machine, and a sysroot is set");
}

void declare_absent(struct source_context *context, struct scope scope, const char *quantity,
                    const char *reason)
{
    struct absence *absence = APPEND(context->catalog->absences, context->catalog->absence_count);
    if (absence) {
        meter_name(absence->name, scope, quantity);
        text_copy(absence->reason, sizeof absence->reason, reason);
    }
}

struct slot *declare_gauge(struct source_context *context, struct scope scope, const char *quantity)
{
    struct catalog *catalog = context->catalog;
    struct meter_record record;
    if (!meter_record_init(&record, scope, quantity) || catalog_find(catalog, record.name))
        return NULL;
    record.quality = (uint8_t)context->source->quality;
    text_copy(record.source, sizeof record.source, context->source->name);

    struct slot *slot = malloc(sizeof *slot), **place = NULL;
    if (slot) {
        *slot = (struct slot){.record = record, .context = context, .last = WORD_UNKNOWN};
        if (tsearch(slot, &catalog->by_name, compare_names))
            place = APPEND(catalog->slots, catalog->count);
        else
            free(slot);
    }
    if (place)
        return *place = slot;
    catalog->status = -ENOMEM; /* NOLINT(clang-analyzer-unix.Malloc): the tree owns it */
    return NULL;
}

struct slot *declare_counter(struct source_context *context, struct scope scope,
                             const char *quantity, double scale)
{
    struct slot *slot = declare_gauge(context, scope, quantity);
    if (slot) {
        slot->record.kind = PRONY_COUNTER;
        slot->record.scale = scale;
    }
    return slot;
}

struct slot *declare_ratio(struct source_context *context, struct scope scope, const char *quantity,
                           struct slot *numerator, struct slot *denominator, double factor)
{
    struct slot *slot = numerator ? declare_gauge(context, scope, quantity) : NULL;
    if (slot) {
        slot->numerator = numerator;
        slot->denominator = denominator;
        slot->record.factor = factor;
        slot_depend(slot, numerator);
        slot_depend(slot, denominator);
    }
    return slot;
}

struct slot *declare_energy(struct source_context *context, struct scope scope,
                            const char *quantity)
{
    const char *word = strstr(quantity, "energy");
    assert(word && ends_with(quantity, "_j"));
    const char *after = word + strlen("energy");
    char power[METER_NAME_SIZE];
    text_format(power, sizeof power, "%.*spower%.*s_w", (int)(word - quantity), quantity,
                (int)(strlen(after) - strlen("_j")), after);

    struct slot *energy = declare_counter(context, scope, quantity, 1e-6);
    declare_ratio(context, scope, power, energy, NULL, 1);
    return energy;
}

struct clock_slots declare_clock(struct source_context *context, const struct cpu *cpu)
{
    struct scope scope = SCOPE(CPU, cpu->id);
    struct clock_slots clock = {0};
    if (!find_declared(context, scope, "clock_mhz")) {
        clock.cycles = declare_counter(context, scope, "clock_cycles", 1);
        clock.time = declare_counter(context, scope, "clock_time_s", 1e-9);
        declare_ratio(context, scope, "clock_mhz", clock.cycles, clock.time, 1e-6);
    }
    return clock;
}

struct slot *find_declared(const struct source_context *context, struct scope scope,
                           const char *quantity)
{
    char name[METER_NAME_SIZE];
    meter_name(name, scope, quantity);
    return catalog_find(context->catalog, name);
}

static bool is_free_and_asked_for(const struct source_context *context, struct scope scope,
                                  const char *quantity)
{
    char name[METER_NAME_SIZE];
    meter_name(name, scope, quantity);
    return matches_globs(context->options->globs, name) && !catalog_find(context->catalog, name);
}

static bool is_input_of_wanted_model(const struct source_context *context, const char *quantity)
{
    return model_takes_meter(&context->options->model.fitted, quantity) &&
           (is_free_and_asked_for(context, SYSTEM_SCOPE, "wall_energy_estimate_j") ||
            is_free_and_asked_for(context, SYSTEM_SCOPE, "wall_power_estimate_w") ||
            is_free_and_asked_for(context, SYSTEM_SCOPE, "model_extrapolated_pct"));
}

bool meter_is_wanted(const struct source_context *context, struct scope scope, const char *quantity)
{
    return is_free_and_asked_for(context, scope, quantity) ||
           (scope_is_cpu_part(scope.kind) && !find_declared(context, scope, quantity) &&
            (is_free_and_asked_for(context, SYSTEM_SCOPE, quantity) ||
             is_input_of_wanted_model(context, quantity)));
}
