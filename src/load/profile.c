#include "load/profile.h"

#include "base/error.h"
#include "base/json_parse.h"
#include "base/number.h"
#include "base/text.h"
#include "base/text_file.h"
#include "load/registry.h"
#include "load/worker_pool.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_MIB = 32 };

/* Prefixes the last error with its location in the document. */
#define fail_at(status, format, ...) fail(status, format "%s", __VA_ARGS__, error_text())

const char *const probed_estimate_keys[PROBED_ESTIMATES] = {
    [STALL_PCT] = "stall_estimate_pct",
    [MEMORY_TRAFFIC] = "traffic_estimate_bytes_per_s",
    [CACHE_FOOTPRINT] = "footprint_estimate_bytes",
};

const char *load_quantity_name(size_t quantity)
{
    static const char *const cycles[] = {"user-cycles", "system-cycles", "stall-cycles"};
    if (quantity >= USER_CYCLES)
        return cycles[quantity - USER_CYCLES];
    const struct prony_trigger *trigger = prony_trigger_at(quantity);
    return trigger ? trigger->name : NULL;
}

/* A number, or text such as "2.5G". A missing field leaves *value alone. */
static int read_number(const json_t *object, const char *key, double min, double max, double *value)
{
    const json_t *field = json_object_get(object, key);
    const char *text = json_string_value(field);
    double number = json_number_value(field);
    uint64_t count;
    if (!field)
        return 0;
    if (text && parse_count(text, &count) == 0)
        number = (double)count;
    else if (text ? !parse_double(text, &number) : !json_is_number(field))
        return fail(-EINVAL, "%s: must be a number, such as 2500000, 2.5e6 or \"2.5M\"", key);
    if (number < min || number > max)
        return fail(-ERANGE, "%s: must be from %g to %g, not %g", key, min, max, number);
    *value = number;
    return 0;
}

static int check_fields(json_t *object, const char *known)
{
    const char *key;
    json_t *value;
    json_object_foreach (object, key, value) {
        if (!has_word(known, key))
            return fail(-EINVAL, "%.64s: there is no such field; there are: %s", key, known);
    }
    return 0;
}

static int check_list(const json_t *object, const char *key, size_t max)
{
    const json_t *list = json_object_get(object, key);
    if (json_array_size(list) == 0 || json_array_size(list) > max)
        return fail(-EINVAL, "%s: must be a list of 1 to %zu entries", key, max);
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!json_is_object(json_array_get(list, i)))
            return fail(-EINVAL, "%s[%zu]: must be an object, in braces", key, i);
    return 0;
}

static size_t quantity_named(const char *key)
{
    size_t quantity = 0;
    for (const char *name; quantity < LOAD_QUANTITIES; quantity++)
        if ((name = load_quantity_name(quantity)) && strcmp(name, key) == 0)
            break;
    return quantity;
}

static int read_step(struct load_step *step, json_t *object)
{
    const char *key;
    json_t *value;
    int status = read_number(object, "seconds", MIN_STEP_S, MAX_STEP_S, &step->seconds);
    json_object_foreach (object, key, value) {
        size_t quantity = quantity_named(key);
        if (status == 0 && quantity < LOAD_QUANTITIES)
            status = read_number(object, key, 0, MAX_RATE, &step->rates[quantity]);
        else if (status == 0 && strcmp(key, "seconds") != 0)
            status = fail(-EINVAL,
                          "%.64s: there is no such field; a step has seconds, user-cycles, "
                          "system-cycles, stall-cycles and the events of 'prony trigger --list'",
                          key);
    }
    if (status == 0 && step->rates[STALL_CYCLES] > step->rates[USER_CYCLES])
        return fail(-ERANGE, "stall-cycles: must not exceed user-cycles, of which it is a part");
    return status == 0 && step->seconds == 0 ? fail(-EINVAL, "seconds: is missing") : status;
}

static int read_estimate(struct probed_estimate *estimate, json_t *object, double max)
{
    int status;
    if (!json_object_get(object, "value"))
        return fail(-EINVAL, "value: is missing");
    if ((status = check_fields(object, "value low high")) < 0 ||
        (status = read_number(object, "value", 0, max, &estimate->value)) < 0)
        return status;
    estimate->low = estimate->high = estimate->value;
    status = read_number(object, "low", 0, estimate->value, &estimate->low);
    return status < 0 ? status
                      : read_number(object, "high", estimate->value, MAX_RATE, &estimate->high);
}

static int read_probed(struct load_level *level, json_t *object)
{
    static const double maxima[] = {
        [STALL_PCT] = 100, [MEMORY_TRAFFIC] = MAX_RATE, [CACHE_FOOTPRINT] = MAX_WORKING_SET};
    level->is_probed = object != NULL;
    for (size_t i = 0; object && i < PROBED_ESTIMATES; i++) {
        const char *key = probed_estimate_keys[i];
        int status = read_estimate(&level->estimates[i], json_object_get(object, key), maxima[i]);
        if (status < 0)
            return fail_at(status, "probed.%s.", key);
    }
    if (json_object_size(object) > PROBED_ESTIMATES)
        return fail(-EINVAL, "probed: has a field other than its %d estimates", PROBED_ESTIMATES);
    return 0;
}

static int read_core(struct core_speed *core, const json_t *level)
{
    const json_t *model = json_object_get(level, "core_model");
    if (model && !(json_is_string(model) &&
                   text_copy(core->model, sizeof core->model, json_string_value(model))))
        return fail(-EINVAL, "core_model: must be a text of under %zu bytes", sizeof core->model);
    return read_number(level, "core_ipc", MIN_CORE_IPC, MAX_CORE_IPC, &core->ipc);
}

static int read_level(struct load_level *level, json_t *object)
{
    double workers = 1;
    int status;
    *level = (struct load_level){.level_pct = 100, .power_w = NAN};
    if ((status = check_fields(
             object, "level_pct workers power_w core_model core_ipc probed comment steps")) < 0 ||
        (status = read_number(object, "level_pct", MIN_LEVEL_PCT, MAX_LEVEL_PCT,
                              &level->level_pct)) < 0 ||
        (status = read_number(object, "workers", 1, MAX_WORKERS, &workers)) < 0 ||
        (status = read_number(object, "power_w", 0.001, MAX_POWER_W, &level->power_w)) < 0 ||
        (status = read_core(&level->core, object)) < 0 ||
        (status = read_probed(level, json_object_get(object, "probed"))) < 0 ||
        (status = check_list(object, "steps", MAX_STEPS)) < 0)
        return status;
    if (workers != floor(workers))
        return fail(-EINVAL, "workers: must be a whole number, not %g", workers);
    level->workers = (size_t)workers;

    const json_t *steps = json_object_get(object, "steps");
    level->step_count = json_array_size(steps);
    if (!(level->steps = calloc(level->step_count, sizeof *level->steps)))
        return fail_no_memory();
    for (size_t i = 0; i < level->step_count; i++)
        if ((status = read_step(&level->steps[i], json_array_get(steps, i))) < 0)
            return fail_at(status, "steps[%zu].", i);
    return 0;
}

static int compare_levels(const void *a, const void *b)
{
    double left = ((const struct load_level *)a)->level_pct;
    double right = ((const struct load_level *)b)->level_pct;
    return (left > right) - (left < right);
}

static int read_levels(struct load_profile *profile, const json_t *levels)
{
    if (!(profile->levels = calloc(json_array_size(levels), sizeof *profile->levels)))
        return fail_no_memory();
    for (size_t i = 0; i < json_array_size(levels); i++) {
        struct load_level *level = &profile->levels[profile->level_count++];
        int status = read_level(level, json_array_get(levels, i));
        for (const struct load_level *other = profile->levels; !status && other < level; other++)
            if (other->level_pct == level->level_pct)
                status = fail(-EINVAL, "level_pct: there is already a level %g", level->level_pct);
        if (status < 0)
            return fail_at(status, "levels[%zu].", i);
    }
    qsort(profile->levels, profile->level_count, sizeof *profile->levels, compare_levels);
    return 0;
}

static int read_document(struct load_profile *profile, json_t *document)
{
    const json_t *version = json_object_get(document, "prony_load");
    if (!version)
        return fail(-EINVAL,
                    "prony_load: is missing; a load profile starts with {\"prony_load\": %d",
                    LOAD_PROFILE_VERSION);
    if (json_number_value(version) != 1 && json_number_value(version) != LOAD_PROFILE_VERSION)
        return fail(-ENOTSUP, "prony_load: must be 1 or %d, the versions that this prony reads",
                    LOAD_PROFILE_VERSION);

    int status;
    if ((status = check_fields(document, "prony_load source machine comment levels")) < 0 ||
        (status = check_list(document, "levels", MAX_LEVELS)) < 0)
        return status;
    return read_levels(profile, json_object_get(document, "levels"));
}

int load_profile_read(struct load_profile *profile, const char *path)
{
    *profile = (struct load_profile){0};
    char *text;
    size_t size;
    int status = text_file_read(path, MAX_MIB, &text, &size);
    if (status == 0 &&
        ((status = json_parse(text, size, JSON_DECODE_INT_AS_REAL, &profile->document)) < 0 ||
         (status = read_document(profile, profile->document)) < 0))
        status = fail_at(status, "%s: ", path);
    free(text);
    return status;
}

void load_profile_free(struct load_profile *profile)
{
    for (size_t i = 0; i < profile->level_count; i++)
        free(profile->levels[i].steps);
    free(profile->levels);
    json_decref(profile->document);
    *profile = (struct load_profile){0};
}

struct load_step load_level_mean(const struct load_level *level)
{
    struct load_step mean = {0};
    for (const struct load_step *step = level->steps; step < level->steps + level->step_count;
         step++) {
        mean.seconds += step->seconds;
        for (size_t i = 0; i < LOAD_QUANTITIES; i++)
            mean.rates[i] += step->rates[i] * step->seconds;
    }
    for (size_t i = 0; i < LOAD_QUANTITIES; i++)
        mean.rates[i] /= mean.seconds;
    return mean;
}

static struct load_step mean_between(const struct load_level *below, const struct load_level *above,
                                     double level_pct)
{
    struct load_step mean = load_level_mean(below), upper = load_level_mean(above);
    for (size_t i = 0; i < LOAD_QUANTITIES; i++) {
        if (below == above)
            mean.rates[i] *= level_pct / below->level_pct;
        else
            mean.rates[i] += (upper.rates[i] - mean.rates[i]) * (level_pct - below->level_pct) /
                             (above->level_pct - below->level_pct);
    }
    return mean;
}

int load_level_at(const struct load_profile *profile, double level_pct, struct load_level *level)
{
    const struct load_level *above = profile->levels;
    while (above->level_pct < level_pct && above + 1 < profile->levels + profile->level_count)
        above++;
    const struct load_level *below =
        above > profile->levels && above->level_pct > level_pct ? above - 1 : above;
    const struct load_level *nearest =
        level_pct - below->level_pct < above->level_pct - level_pct ? below : above;

    *level = *nearest;
    level->level_pct = level_pct;
    level->power_w = nearest->level_pct == level_pct ? nearest->power_w : NAN;
    level->workers = above->workers;
    if (level_pct > above->level_pct)
        level->workers = (size_t)ceil((double)above->workers * level_pct / above->level_pct);
    if (!(level->steps = calloc(level->step_count, sizeof *level->steps)))
        return fail_no_memory();

    struct load_step current = load_level_mean(nearest),
                     wanted = mean_between(below, above, level_pct);
    for (size_t step = 0; step < level->step_count; step++) {
        level->steps[step].seconds = nearest->steps[step].seconds;
        for (size_t i = 0; i < LOAD_QUANTITIES; i++)
            level->steps[step].rates[i] =
                wanted.rates[i] *
                (current.rates[i] > 0 ? nearest->steps[step].rates[i] / current.rates[i] : 1);
    }
    return 0;
}
