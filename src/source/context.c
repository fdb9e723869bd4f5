#include "source/context.h"

#include "base/array.h"
#include "base/sysroot.h"
#include "base/text.h"
#include "source/source.h"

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
        slot->feed->catalog->status = -ENOMEM;
}

void feed_remedy(struct feed *feed, const char *remedy)
{
    text_copy(feed->remedy, sizeof feed->remedy, remedy);
}

int feed_require_live(struct feed *feed)
{
    if (sysroot_is_live())
        return 0;
    return feed_unavailable(feed, -ENOTSUP, "run on that machine itself, with no --sysroot",
                            "it needs the live machine, and a sysroot is set");
}

void feed_absent(struct feed *feed, struct scope scope, const char *quantity, const char *reason)
{
    struct absence *absence = APPEND(feed->catalog->absences, feed->catalog->absence_count);
    if (absence) {
        meter_name(absence->name, scope, quantity);
        text_copy(absence->reason, sizeof absence->reason, reason);
    }
}

struct slot *feed_gauge(struct feed *feed, struct scope scope, const char *quantity)
{
    struct catalog *catalog = feed->catalog;
    struct meter_record record;
    if (!meter_record_init(&record, scope, quantity) || catalog_find(catalog, record.name))
        return NULL;
    record.quality = (uint8_t)feed->source->quality;
    text_copy(record.source, sizeof record.source, feed->source->name);

    struct slot *slot = malloc(sizeof *slot), **place = NULL;
    if (slot) {
        *slot = (struct slot){.record = record, .feed = feed, .last = WORD_UNKNOWN};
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

struct slot *feed_counter(struct feed *feed, struct scope scope, const char *quantity, double scale)
{
    struct slot *slot = feed_gauge(feed, scope, quantity);
    if (slot) {
        slot->record.kind = PRONY_COUNTER;
        slot->record.scale = scale;
    }
    return slot;
}

struct slot *feed_ratio(struct feed *feed, struct scope scope, const char *quantity,
                        struct slot *numerator, struct slot *denominator, double factor)
{
    struct slot *slot = numerator ? feed_gauge(feed, scope, quantity) : NULL;
    if (slot) {
        slot->numerator = numerator;
        slot->denominator = denominator;
        slot->record.factor = factor;
        slot_depend(slot, numerator);
        slot_depend(slot, denominator);
    }
    return slot;
}

struct slot *feed_energy(struct feed *feed, struct scope scope, const char *quantity)
{
    const char *word = strstr(quantity, "energy");
    assert(word && ends_with(quantity, "_j"));
    const char *after = word + strlen("energy");
    char power[METER_NAME_SIZE];
    text_format(power, sizeof power, "%.*spower%.*s_w", (int)(word - quantity), quantity,
                (int)(strlen(after) - strlen("_j")), after);

    struct slot *energy = feed_counter(feed, scope, quantity, 1e-6);
    feed_ratio(feed, scope, power, energy, NULL, 1);
    return energy;
}

struct clock_slots feed_clock(struct feed *feed, const struct cpu *cpu)
{
    struct scope scope = SCOPE(CPU, cpu->id);
    struct clock_slots clock = {0};
    if (!feed_find(feed, scope, "clock_mhz")) {
        clock.cycles = feed_counter(feed, scope, "clock_cycles", 1);
        clock.time = feed_counter(feed, scope, "clock_time_s", 1e-9);
        feed_ratio(feed, scope, "clock_mhz", clock.cycles, clock.time, 1e-6);
    }
    return clock;
}

struct slot *feed_find(const struct feed *feed, struct scope scope, const char *quantity)
{
    char name[METER_NAME_SIZE];
    meter_name(name, scope, quantity);
    return catalog_find(feed->catalog, name);
}

static bool is_free_and_asked_for(const struct feed *feed, struct scope scope, const char *quantity)
{
    char name[METER_NAME_SIZE];
    meter_name(name, scope, quantity);
    return matches_globs(feed->options->globs, name) && !catalog_find(feed->catalog, name);
}

bool feed_wants(const struct feed *feed, struct scope scope, const char *quantity)
{
    return is_free_and_asked_for(feed, scope, quantity) ||
           (scope_is_numbered(scope.kind) && !feed_find(feed, scope, quantity) &&
            is_free_and_asked_for(feed, THE_SYSTEM, quantity));
}
