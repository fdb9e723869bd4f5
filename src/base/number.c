#include "base/number.h"

#include "base/array.h"
#include "base/text.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

struct suffix {
    const char *text;
    double factor;
};

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static const char *skip_blanks(const char *text)
{
    while (*text == ' ' || *text == '\t')
        text++;
    return text;
}

static bool is_blank(const char *text)
{
    return text[strspn(text, " \t\r\n")] == '\0';
}

bool scan_u64(const char **text, uint64_t *value)
{
    if (!*text)
        return false;
    const char *digit = skip_blanks(*text);
    if (!is_digit(*digit))
        return false;

    uint64_t number = 0;
    for (; is_digit(*digit); digit++)
        if (__builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, *digit - '0', &number))
            return false;
    *text = digit;
    *value = number;
    return true;
}

bool scan_double(const char **text, double *value)
{
    if (!*text)
        return false;
    /* The C locale is built in, so this neither allocates nor fails. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    char *end;
    double number = strtod_l(*text, &end, plain);
    freelocale(plain);
    if (end == *text || !isfinite(number))
        return false;
    *text = end;
    *value = number;
    return true;
}

bool parse_u64(const char *text, uint64_t *value)
{
    text = skip_blanks(text);
    if (strncasecmp(text, "0x", 2) != 0)
        return scan_u64(&text, value) && is_blank(text);

    char *end;
    errno = 0;
    *value = strtoull(text, &end, 16);
    return errno == 0 && is_blank(end);
}

bool parse_i64(const char *text, int64_t *value)
{
    text = skip_blanks(text);
    bool negative = *text == '-';
    uint64_t size;
    if (!parse_u64(text + negative, &size) || size > INT64_MAX)
        return false;
    *value = negative ? -(int64_t)size : (int64_t)size;
    return true;
}

bool parse_double(const char *text, double *value)
{
    return scan_double(&text, value) && is_blank(text);
}

bool field_u64(const char *text, const char *key, uint64_t *value)
{
    const char *field = text_field(text, key);
    return scan_u64(&field, value);
}

static bool parse_suffixed(const char *text, const struct suffix *suffixes, size_t count,
                           double *value)
{
    if (!scan_double(&text, value) || *value < 0)
        return false;
    text = skip_blanks(text);
    for (size_t i = 0; i < count; i++) {
        if (strcmp(text, suffixes[i].text) == 0) {
            *value *= suffixes[i].factor;
            return true;
        }
    }
    return false;
}

int parse_duration(const char *text, int64_t *ns)
{
    static const struct suffix units[] = {
        {"ns", 1},   {"us", 1e3},   {"µs", 1e3},   {"ms", 1e6},    {"s", 1e9},
        {"m", 60e9}, {"min", 60e9}, {"h", 3600e9}, {"d", 86400e9},
    };
    const double ten_years = 3650 * 86400e9;
    double value;
    if (!parse_suffixed(text, units, LENGTH(units), &value))
        return fail(-EINVAL, "'%s' is not a duration such as 250us, 10ms, 2s, 5min or 1h", text);
    if (value > ten_years)
        return fail(-ERANGE, "'%s' is longer than the limit of ten years", text);
    *ns = llround(value);
    return 0;
}

int parse_count(const char *text, uint64_t *count)
{
    static const struct suffix units[] = {
        {"", 1},      {"B", 1},        {"k", 1e3},      {"K", 1e3},      {"kB", 1e3},
        {"M", 1e6},   {"MB", 1e6},     {"G", 1e9},      {"GB", 1e9},     {"T", 1e12},
        {"TB", 1e12}, {"KiB", 0x1p10}, {"MiB", 0x1p20}, {"GiB", 0x1p30}, {"TiB", 0x1p40},
    };
    double value;
    if (parse_u64(text, count))
        return 0;
    if (!parse_suffixed(text, units, LENGTH(units), &value) || fabs(value - round(value)) > 1e-3)
        return fail(-EINVAL, "'%s' is not a whole number such as 500, 100k or 64MiB", text);
    if (value >= 0x1p63)
        return fail(-ERANGE, "'%s' is too large", text);
    *count = (uint64_t)llround(value);
    return 0;
}

int parse_percent(const char *text, double *percent)
{
    static const struct suffix units[] = {{"%", 1}, {"", 1}};
    if (!parse_suffixed(text, units, LENGTH(units), percent))
        return fail(-EINVAL, "'%s' is not a percentage such as 5%%", text);
    return 0;
}
