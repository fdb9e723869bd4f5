#include "compare/parameters.h"

#include "base/number.h"
#include "compare/comparison.h"
#include "util/alloc.h"

#include <stdlib.h>

enum { MAX_SCAN_DIGITS = 15 }; /* as many as a double holds */

/* Returns the parameter's empty array of values, or NULL. */
static json_t *add_parameter(json_t *parameters, const char *name)
{
    if (!is_plain_name(name, "."))
        error_set("'%.100s' is not a name: use letters, digits, '_', '-' and '.'", name);
    else if (json_object_get(parameters, name))
        error_set("the parameter '%.100s' is given twice", name);
    else if (json_object_set_new(parameters, name, must(json_array())) == 0)
        return json_object_get(parameters, name);
    return NULL;
}

/* Takes over the text, which may be a file name that is not UTF-8. */
static void add_value(json_t *values, char *text)
{
    json_array_append_new(values, must(json_string_nocheck(text)));
    free(text);
}

int parameters_add_list(json_t *parameters, const char *name, const char *values)
{
    json_t *list = add_parameter(parameters, name);
    if (!list)
        return -EINVAL;
    do {
        char *value = must(calloc(strlen(values) + 1, 1));
        for (char *out = value; *values && *values != ','; *out++ = *values++)
            values += *values == '\\' && (values[1] == ',' || values[1] == '\\');
        add_value(list, value);
    } while (*values++);
    return 0;
}

/* Returns the number of digits after the point, or an error. */
static int parse_decimal(const char *text, double *value)
{
    if (text[strspn(text, "-.0123456789")] || strlen(text) > MAX_SCAN_DIGITS ||
        !parse_double(text, value))
        return fail(-EINVAL, "'%.100s' is not a decimal number of up to %d digits", text,
                    MAX_SCAN_DIGITS);
    const char *point = strchr(text, '.');
    return point ? (int)strlen(point + 1) : 0;
}

int parameters_add_scan(json_t *parameters, const char *name, const char *min, const char *max,
                        const char *step)
{
    double first, last, stride;
    int min_decimals, max_decimals, step_decimals;
    if ((min_decimals = parse_decimal(min, &first)) < 0 ||
        (max_decimals = parse_decimal(max, &last)) < 0 ||
        (step_decimals = parse_decimal(step ? step : "1", &stride)) < 0)
        return -EINVAL;
    if (last < first)
        return fail(-EINVAL, "the maximum, %s, is less than the minimum, %s", max, min);
    if (stride <= 0)
        return fail(-EINVAL, "the step must be more than 0");
    if (!step && min_decimals + max_decimals > 0)
        return fail(-EINVAL, "a range with fractions needs --parameter-step-size");
    json_t *list = add_parameter(parameters, name);
    if (!list)
        return -EINVAL;

    /* Count in units of the last digit, so that rounding cannot lose the last value. */
    int decimals = min_decimals > step_decimals ? min_decimals : step_decimals;
    double scale = pow(10, decimals);
    for (int i = 0; i <= MAX_COMMANDS; i++) {
        double value = (round(first * scale) + i * round(stride * scale)) / scale;
        if (value <= last)
            add_value(list, text_new("%.*f", decimals, value));
    }
    return 0;
}

size_t parameters_count(json_t *parameters)
{
    size_t count = 1;
    const char *name;
    json_t *values;
    json_object_foreach (parameters, name, values)
        if (count <= MAX_COMMANDS)
            count *= json_array_size(values);
    return count;
}

json_t *parameters_combination(json_t *parameters, size_t index)
{
    json_t *combination = must(json_object()), *values;
    const char *name;
    json_object_foreach (parameters, name, values) {
        json_object_set(combination, name, json_array_get(values, index % json_array_size(values)));
        index /= json_array_size(values);
    }
    return combination;
}

/* The value of the {NAME} at the start of `text`, or NULL. */
static const char *value_at(json_t *combination, const char *text)
{
    size_t length = *text == '{' ? strcspn(text + 1, "{}") : 0;
    if (length == 0 || text[1 + length] != '}')
        return NULL;
    char *name = must(strndup(text + 1, length));
    const char *value = json_string_value(json_object_get(combination, name));
    free(name);
    return value;
}

char *parameters_substitute(json_t *combination, const char *text)
{
    if (!text)
        return NULL;
    char *result;
    size_t size;
    FILE *stream = must(open_memstream(&result, &size));
    for (; *text; text++) {
        const char *value = value_at(combination, text);
        if (value) {
            fputs(value, stream);
            text += strcspn(text, "}");
        } else {
            fputc(*text, stream);
        }
    }
    fclose(stream);
    return must(result);
}

char *parameters_default_name(json_t *combination, const char *pattern)
{
    char *unused = NULL;
    const char *name;
    json_t *value;
    json_object_foreach (combination, name, value) {
        char *placeholder = text_new("{%s}", name), *before = unused;
        if (!strstr(pattern, placeholder)) {
            unused = text_new("%s%s%s = %s", before ? before : "", before ? ", " : "", name,
                              json_string_value(value));
            free(before);
        }
        free(placeholder);
    }
    char *command = parameters_substitute(combination, pattern);
    char *result = unused ? text_new("%s (%s)", command, unused) : NULL;
    free(command);
    free(unused);
    return result;
}
