#include "model/columns.h"

#include "base/text.h"
#include "util/alloc.h"

#include <fnmatch.h>
#include <stdlib.h>

enum { POWER = POWER_INPUTS };

/* Of the candidates for one quantity, the one of lowest rank is used. */
enum column_rank {
    FIRST_CHOICE,
    SECOND_CHOICE,
    THIRD_CHOICE,
    FOREIGN_POWER,
    FOREIGN_ENERGY,
    RANKS
};

static const struct known_column {
    const char *name;
    int quantity; /* an input, or POWER */
    enum column_rank rank;
    bool is_of_packages;
} known_columns[] = {
    {"system.busy_pct", INPUT_BUSY},
    {"system.busy_s", INPUT_BUSY, SECOND_CHOICE},
    {"busy_pct", INPUT_BUSY, THIRD_CHOICE},
    {"system.clock_mhz", INPUT_CLOCK},
    {"clock_mhz", INPUT_CLOCK, SECOND_CHOICE},
    {"system.instructions", INPUT_INSTRUCTIONS},
    {"instructions_per_s", INPUT_INSTRUCTIONS, SECOND_CHOICE},
    {"system.cache_misses", INPUT_CACHE_MISSES},
    {"cache_misses_per_s", INPUT_CACHE_MISSES, SECOND_CHOICE},
    {"system.energy_j", POWER, FIRST_CHOICE, true},
    {"system.power_w", POWER, SECOND_CHOICE, true},
    {"system.package_power_w", POWER, THIRD_CHOICE, true},
    {"system.platform_energy_j", POWER},
    {"system.platform_power_w", POWER, SECOND_CHOICE},
};

static const struct power_unit {
    const char *spellings;
    double scale; /* to watts or joules */
    bool is_energy;
} power_units[] = {
    {"W w Watt Watts watt watts", 1},
    {"kW kw KW", 1e3},
    {"mW mw", 1e-3},
    {"uW µW", 1e-6},
    {"J", 1, true},
    {"kJ", 1e3, true},
    {"Wh wh", 3600, true},
    {"kWh kwh KWh", 3.6e6, true},
};

struct column_candidate {
    struct model_column column;
    int quantity;
    unsigned rank;
    double scale;
};

struct column_search {
    const struct column_request *request;
    struct model_columns file; /* what all its series share */
    struct column_candidate *candidates;
    size_t count;
    size_t by_meter[READER_MAX_METERS]; /* a candidate's index + 1, IGNORED, or 0 for a new meter */
};

#define IGNORED SIZE_MAX

/* The end of a name such as "power_w {outlet=2}". Empty for a table with one series. */
static const char *series_of(const char *name)
{
    const char *label = strstr(name, " {");
    return label && ends_with(label, "}") ? label : "";
}

static bool is_column(const char *name, const char *column)
{
    size_t length = strlen(name) - strlen(series_of(name));
    return strlen(column) == length && strncasecmp(name, column, length) == 0;
}

static bool matches_any(const char *name, const char *const *globs)
{
    while (*globs && fnmatch(*globs, name, FNM_CASEFOLD) != 0)
        globs++;
    return *globs;
}

#define MATCHES(name, ...) matches_any(name, (const char *const[]){__VA_ARGS__, NULL})

static const struct power_unit *power_unit_of(const struct meter_record *meter, bool is_named)
{
    for (size_t i = 0; i < LENGTH(power_units); i++)
        if (has_word(power_units[i].spellings, meter->unit))
            return &power_units[i];
    bool sounds_like_power = MATCHES(meter->name, "*power*") && !MATCHES(meter->name, "*factor*");
    return !*meter->unit && (is_named || sounds_like_power) ? power_units : NULL;
}

/* Prony's meters of one part of the machine, and columns that state a limit. */
static bool is_not_the_total(const char *name)
{
    return MATCHES(name, "system.*", "package[0-9]*.*", "die[0-9]*.*", "core[0-9]*.*",
                   "gpu[0-9]*.*", "app.*", "cmd.*", "*limit*");
}

static bool describe_power(const struct column_request *request, const struct meter_record *meter,
                           const struct known_column *known, struct column_candidate *candidate)
{
    bool is_named = request->power && (strcmp(request->power, meter->name) == 0 ||
                                       is_column(meter->name, request->power));
    const struct power_unit *unit = power_unit_of(meter, is_named);
    if (!unit || meter->quality == PRONY_ESTIMATED ||
        (!is_named && (request->power || (!known && is_not_the_total(meter->name)))))
        return false;

    struct model_column *column = &candidate->column;
    column->is_of_packages =
        known ? known->is_of_packages : MATCHES(meter->name, "*package*", "*pkg*", "*rapl*");
    column->values.is_counter = unit->is_energy;
    candidate->quantity = POWER;
    candidate->scale = unit->scale;
    candidate->rank = known ? known->rank : unit->is_energy ? FOREIGN_ENERGY : FOREIGN_POWER;
    candidate->rank += column->is_of_packages == request->prefers_wall ? RANKS : 0;
    return true;
}

/* As in the sampler, the clock of a probe is not an input. */
static bool describe_input(const struct recording_reader *reader, const struct meter_record *meter,
                           const struct known_column *known, struct column_candidate *candidate)
{
    bool is_busy_time = known->quantity == INPUT_BUSY && meter->kind == PRONY_COUNTER;
    candidate->column.values.is_counter = meter->kind == PRONY_COUNTER;
    candidate->quantity = known->quantity;
    candidate->rank = known->rank;
    candidate->scale = is_busy_time ? 100 / (double)reader->metadata.cpu_count : 1;
    return meter->quality != PRONY_PROBED;
}

static void note_meter(struct model_columns *columns, const struct meter_record *meter)
{
    if (MATCHES(meter->name, "package[0-9].*", "package[0-9][0-9].*")) {
        size_t packages = strtoul(meter->name + strlen("package"), NULL, 10) + 1;
        columns->packages = packages > columns->packages ? packages : columns->packages;
    }
    columns->has_estimate |= meter->quality == PRONY_ESTIMATED && has_word("W J", meter->unit);
}

/* A column's unit may come with its first value. */
static size_t classify(struct column_search *search, const struct recording_reader *reader,
                       const struct meter_record *meter)
{
    const struct known_column *known = NULL;
    for (size_t i = 0; i < LENGTH(known_columns); i++)
        known = is_column(meter->name, known_columns[i].name) ? &known_columns[i] : known;
    note_meter(&search->file, meter);

    struct column_candidate candidate = {0};
    bool is_useful = known && known->quantity != POWER
                         ? describe_input(reader, meter, known, &candidate)
                         : describe_power(search->request, meter, known, &candidate);
    if (!is_useful)
        return IGNORED;
    text_copy(candidate.column.name, sizeof candidate.column.name, meter->name);
    *PUSH(search->candidates, search->count) = candidate;
    return search->count;
}

/* A meter that counts in coarse steps has no news between them, which is not the same as 0 W. */
static void add_value(struct column_candidate *candidate, const struct recording_sample *sample)
{
    struct integral *values = &candidate->column.values;
    double value = sample->value * candidate->scale;
    bool is_energy = candidate->quantity == POWER && values->is_counter;
    if (!(is_energy && values->has_last && value == values->last))
        integral_add(values, sample->time_s, value);
}

static int read_rows(struct column_search *search, struct recording_reader *reader)
{
    int status;
    do {
        for (size_t i = 0; i < reader->sample_count; i++) {
            const struct recording_sample *sample = &reader->samples[i];
            size_t *number = &search->by_meter[sample->meter];
            if (!*number)
                *number = classify(search, reader, &reader->meters[sample->meter]);
            if (*number == IGNORED)
                continue;
            add_value(&search->candidates[*number - 1], sample);
        }
    } while ((status = reader_next(reader)) > 0);
    return status;
}

/* A sensor or counter that never moved has no value. Busy time may well be 0. */
static bool has_values(const struct column_candidate *candidate)
{
    struct integral_point end = integral_end(&candidate->column.values);
    return candidate->quantity == INPUT_BUSY ? end.known_s > 0 : end.sum > 0;
}

/* With no `series`, it chooses among all the columns. */
static int take_best(struct column_search *search, const char *series, int quantity,
                     struct model_column *column)
{
    struct column_candidate *best = NULL, *rival = NULL;
    for (size_t i = 0; i < search->count; i++) {
        struct column_candidate *each = &search->candidates[i];
        if (*series && strcmp(series, series_of(each->column.name)) != 0)
            continue;
        if (each->quantity != quantity || !has_values(each) || (best && each->rank > best->rank))
            continue;
        rival = best && each->rank == best->rank ? best : NULL;
        best = each;
    }
    if (rival && quantity == POWER)
        return fail(-EINVAL,
                    "%s has several columns of power, such as '%s' and '%s'; choose one "
                    "with --power",
                    search->file.path, rival->column.name, best->column.name);
    if (best) {
        *column = best->column;
        best->column.values = (struct integral){0};
    }
    return 0;
}

static int take_series(struct column_search *search, const char *series, struct columns_list *list)
{
    struct model_columns *columns = PUSH(list->items, list->count);
    *columns = search->file;
    text_copy(columns->series, sizeof columns->series, series);
    for (int input = 0; input < POWER_INPUTS; input++)
        take_best(search, series, input, &columns->inputs[input]);
    return take_best(search, series, POWER, &columns->power);
}

/* Each series that has busy time; or else the whole file, which may be an external meter's. */
static int take_all_series(struct column_search *search, struct columns_list *list)
{
    json_t *seen = NULL;
    size_t taken = 0;
    int status = 0;
    for (size_t i = 0; status == 0 && i < search->count; i++) {
        const struct column_candidate *each = &search->candidates[i];
        const char *series = series_of(each->column.name);
        if (each->quantity == INPUT_BUSY && has_values(each) &&
            ordinal_of(&seen, series) == taken) {
            status = take_series(search, series, list);
            taken++;
        }
    }
    json_decref(seen);
    return taken > 0 ? status : take_series(search, "", list);
}

int model_columns_read(struct columns_list *list, const char *path,
                       const struct column_request *request, json_t *warnings)
{
    struct column_search *search = must(calloc(1, sizeof *search));
    search->request = request;
    search->file.path = path;

    struct recording_reader reader;
    int status = reader_open(&reader, path, &request->reading);
    if (status == 0)
        status = read_rows(search, &reader);
    search->file.metadata = reader.metadata;
    for (size_t i = 0; i < json_array_size(reader.warnings); i++)
        json_append_printf(warnings, "%s: %s", basename(path),
                           json_string_value(json_array_get(reader.warnings, i)));
    reader_close(&reader);

    size_t first = list->count;
    const char *const *keys = request->reading.keys;
    if (status == 0)
        status = take_all_series(search, list);
    if (list->count > first + 1 && !(keys && *keys))
        json_append_printf(
            warnings,
            "%s: each series, such as%s, is taken to be a separate run of the whole machine",
            basename(path), list->items[first].series);
    for (size_t i = 0; i < search->count; i++)
        free(search->candidates[i].column.values.points);
    free(search->candidates);
    free(search);
    return status;
}

void columns_list_free(struct columns_list *list)
{
    for (size_t i = 0; i < list->count; i++) {
        for (int input = 0; input < POWER_INPUTS; input++)
            free(list->items[i].inputs[input].values.points);
        free(list->items[i].power.values.points);
    }
    free(list->items);
}
