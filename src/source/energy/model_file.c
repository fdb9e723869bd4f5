#include "source/energy/model_file.h"

#include "base/error.h"
#include "base/json_parse.h"
#include "base/text.h"
#include "base/text_file.h"
#include "machine/cpu_list.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_MIB = 1 };

/* Far beyond any real machine, and small enough that no estimate overflows. */
static const struct bounds any_watts = {0, 1e6}, any_nanojoules = {0, 1e6}, any_input = {0, 1e15};

static int read_number(const json_t *value, const char *key, struct bounds allowed, double *number)
{
    *number = json_number_value(value);
    if (!json_is_number(value) || *number < allowed.low || *number > allowed.high)
        return fail(-EINVAL, "%s: must be a number from %g to %g", key, allowed.low, allowed.high);
    return 0;
}

static int read_member(const json_t *object, const char *key, struct bounds allowed, double *number)
{
    return read_number(json_object_get(object, key), key, allowed, number);
}

static int read_list(const json_t *object, const char *key, struct bounds allowed, double *numbers,
                     size_t count)
{
    const json_t *list = json_object_get(object, key);
    if (json_array_size(list) != count)
        return fail(-EINVAL, "%s: must be a list of %zu numbers", key, count);
    int status = 0;
    for (size_t i = 0; status == 0 && i < count; i++)
        status = read_number(json_array_get(list, i), key, allowed, &numbers[i]);
    return status;
}

static int read_clock_term(const json_t *object, struct power_curve *curve)
{
    int status;
    curve->inputs |= INPUT_BIT(INPUT_CLOCK);
    if ((status = read_list(object, "clock_watts", any_watts, curve->clock_watts, CURVE_KNOTS)) <
            0 ||
        (status = read_member(object, "reference_mhz", (struct bounds){10, 1e5},
                              &curve->reference_mhz)) < 0)
        return status;
    return read_member(object, "clock_exponent", (struct bounds){0, 4}, &curve->clock_exponent);
}

static int read_event_term(const json_t *object, const char *key, enum power_input input,
                           struct power_curve *curve, double *joules)
{
    if (!json_object_get(object, key))
        return 0;
    curve->inputs |= INPUT_BIT(input);
    int status = read_member(object, key, any_nanojoules, joules);
    *joules *= 1e-9;
    return status;
}

/* The file has the whole machine's watts. */
static int read_curve(const json_t *object, size_t cpus, struct power_curve *curve)
{
    int status;
    curve->inputs = INPUT_BIT(INPUT_BUSY);
    if ((status = read_list(object, "watts", any_watts, curve->watts, CURVE_KNOTS)) < 0 ||
        (json_object_get(object, "clock_watts") && (status = read_clock_term(object, curve)) < 0) ||
        (status = read_event_term(object, "instruction_nj", INPUT_INSTRUCTIONS, curve,
                                  &curve->instruction_j)) < 0 ||
        (status = read_event_term(object, "cache_miss_nj", INPUT_CACHE_MISSES, curve,
                                  &curve->cache_miss_j)) < 0 ||
        (status = read_member(object, "error_pct", (struct bounds){0, 1e9}, &curve->error_pct)) <
            0 ||
        (status = read_member(object, "low", (struct bounds){1 / WIDEST_RANGE, 1},
                              &curve->range.low)) < 0 ||
        (status =
             read_member(object, "high", (struct bounds){1, WIDEST_RANGE}, &curve->range.high)) < 0)
        return status;
    for (int knot = 0; knot < CURVE_KNOTS; knot++) {
        curve->watts[knot] /= (double)cpus;
        curve->clock_watts[knot] /= (double)cpus;
    }
    return 0;
}

static int read_curves(struct power_model *model, const json_t *list)
{
    model->curve_count = json_array_size(list);
    if (model->curve_count == 0 || model->curve_count > MAX_CURVES)
        return fail(-EINVAL, "curves: must be a list of 1 to %d entries", MAX_CURVES);
    for (size_t i = 0; i < model->curve_count; i++)
        if (read_curve(json_array_get(list, i), model->platform.cpus, &model->curves[i]) < 0)
            return fail(-EINVAL, "curves[%zu].%s", i, error_text());
    if (model->curves->inputs != INPUT_BIT(INPUT_BUSY) ||
        model->curves->watts[CURVE_KNOTS - 1] == 0)
        return fail(-EINVAL, "curves[0]: must use busy time alone, and end above 0 W");
    return 0;
}

static int read_seen(struct power_model *model, const json_t *object)
{
    for (int input = 0; input < POWER_INPUTS; input++) {
        double ends[2] = {0};
        if (model_takes(model, input) &&
            read_list(object, input_names[input].key, any_input, ends, 2) < 0)
            return fail(-EINVAL, "seen.%s", error_text());
        model->seen[input] = (struct bounds){ends[0], ends[1]};
    }
    return 0;
}

static const char *text_member(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static int read_platform(struct platform *platform, const json_t *document)
{
    double cpus;
    int status = read_member(document, "cpus", (struct bounds){1, MAX_CPUS}, &cpus);
    platform->cpus = status < 0 ? 0 : (size_t)cpus;
    platform->is_guest = json_is_true(json_object_get(document, "guest"));
    text_copy(platform->processor, sizeof platform->processor, text_member(document, "processor"));
    text_copy(platform->microarchitecture, sizeof platform->microarchitecture,
              text_member(document, "microarchitecture"));
    return status;
}

static int read_document(struct power_model *model, const json_t *document)
{
    const json_t *version = json_object_get(document, "prony_model");
    if (!version)
        return fail(-EINVAL, "it is not a power model, which starts with {\"prony_model\": %d",
                    MODEL_FILE_VERSION);
    if (json_number_value(version) != MODEL_FILE_VERSION)
        return fail(-ENOTSUP, "prony_model: must be %d; a later version needs a newer prony",
                    MODEL_FILE_VERSION);

    const char *measured = text_member(document, "measured");
    model->is_of_packages = strcmp(measured, "packages") == 0;
    if (!model->is_of_packages && strcmp(measured, "wall") != 0)
        return fail(-EINVAL, "measured: must be \"wall\" or \"packages\"");

    int status;
    double knots[CURVE_KNOTS];
    if ((status = read_list(document, "busy_pct", any_input, knots, CURVE_KNOTS)) < 0)
        return status;
    for (int knot = 0; knot < CURVE_KNOTS; knot++)
        if (knots[knot] != curve_knots_pct[knot])
            return fail(-EINVAL, "busy_pct[%d]: must be %g", knot, curve_knots_pct[knot]);
    if ((status = read_platform(&model->platform, document)) < 0 ||
        (status = read_curves(model, json_object_get(document, "curves"))) < 0)
        return status;
    return read_seen(model, json_object_get(document, "seen"));
}

int model_file_read(struct power_model *model, const char *path)
{
    *model = (struct power_model){0};
    json_t *document = NULL;
    char *text;
    size_t size;
    int status = text_file_read(path, MAX_MIB, &text, &size);
    if (status == 0 && ((status = json_parse(text, size, JSON_DECODE_INT_AS_REAL, &document)) < 0 ||
                        (status = read_document(model, document)) < 0)) {
        error_set("the power model %s: %s", path, error_text());
        *model = (struct power_model){0};
    }
    json_decref(document);
    free(text);
    return status;
}
