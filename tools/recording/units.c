#include "recording/units.h"

#include "base/array.h"
#include "base/text.h"
#include "board/naming.h"

#include <ctype.h>
#include <string.h>

enum { MAX_NAME = 256 };

static void copy_lower(char *buffer, size_t size, const char *text)
{
    text_copy(buffer, size, text);
    for (char *c = buffer; *c; c++)
        *c = (char)tolower((unsigned char)*c);
}

static bool is_one_of(const char *words, const char *text)
{
    char lower[MAX_NAME];
    copy_lower(lower, sizeof lower, text);
    return *lower && !strchr(lower, ' ') && has_word(words, lower);
}

/* Whether some word of the name is in the list; or with `is_listed` false, is not. */
static bool find_word(const char *name, const char *words, bool is_listed)
{
    for (const unsigned char *at = (const unsigned char *)name; *at;) {
        char word[32];
        int length = 0;
        while (isalpha(at[length]) && !(length && isupper(at[length]) && islower(at[length - 1])))
            length++;
        if (length && text_format(word, sizeof word, "%.*s", length, (const char *)at) &&
            is_one_of(words, word) == is_listed)
            return true;
        at += length ? length : 1;
    }
    return false;
}

bool name_has_word(const char *name, const char *words)
{
    return find_word(name, words, true);
}

bool name_has_only(const char *name, const char *words)
{
    return !find_word(name, words, false);
}

static bool parse_prefixed(const char *text, struct parsed_unit *unit)
{
    static const struct {
        const char *text;
        double factor;
    } prefixes[] = {{"", 1},       {"n", 1e-9},   {"u", 1e-6},     {"µ", 1e-6},
                    {"μ", 1e-6},   {"m", 1e-3},   {"k", 1e3},      {"g", 1e9},
                    {"kilo", 1e3}, {"mega", 1e6}, {"milli", 1e-3}, {"micro", 1e-6}};
    static const struct {
        const char *spellings;
        struct parsed_unit unit;
    } bases[] = {
        {"w watt watts", {"W", 1}},
        {"j joule joules ws", {"J", 1}},
        {"wh whr watthours watt-hours", {"J", 3600}},
        {"hz", {"MHz", 1e-6}},
    };
    for (size_t i = 0; i < LENGTH(prefixes); i++) {
        size_t length = strlen(prefixes[i].text);
        for (size_t j = 0; j < LENGTH(bases); j++) {
            if (strncasecmp(text, prefixes[i].text, length) != 0 ||
                !is_one_of(bases[j].spellings, text + length))
                continue;
            bool is_hertz = strcmp(bases[j].spellings, "hz") == 0;
            bool is_mega = length == 1 && (*text == 'M' || (*text == 'm' && is_hertz));
            *unit = bases[j].unit;
            unit->factor *= is_mega ? 1e6 : prefixes[i].factor;
            if (is_hertz && !length) /* the mains, or a fan */
                *unit = (struct parsed_unit){"Hz", 1};
            return true;
        }
    }
    return false;
}

bool unit_parse(const char *text, struct parsed_unit *unit)
{
    static const struct {
        const char *spellings, *name;
    } plain[] = {
        {"c °c ºc ℃ degc celsius", "C"}, {"% pct percent", "%"}, {"v volt volts", "V"},
        {"a amp amps ampere", "A"},      {"mv", "mV"},           {"ma", "mA"},
    };
    *unit = (struct parsed_unit){.factor = 1};
    for (size_t i = 0; i < LENGTH(plain); i++)
        if (is_one_of(plain[i].spellings, text))
            return text_copy(unit->name, sizeof unit->name, plain[i].name);
    if (is_one_of("b kb mb gb kib mib gib b/s kb/s mb/s gb/s rpm ns us ms s va °f", text))
        return text_copy(unit->name, sizeof unit->name, text);
    return parse_prefixed(text, unit);
}

struct parsed_unit unit_from_text(const char *text)
{
    struct parsed_unit unit;
    if (!unit_parse(text, &unit) &&
        (is_one_of("yes/no -", text) || !text_copy(unit.name, sizeof unit.name, text)))
        *unit.name = '\0';
    return unit;
}

/* "W" of "Power (W)" or "power [W]"; false where the name does not end so. */
static bool bracketed_text(const char *name, char text[MAX_NAME])
{
    const char *open = strrchr(name, ends_with(name, ")") ? '(' : '[');
    return open && (ends_with(name, ")") || ends_with(name, "]")) &&
           !isdigit((unsigned char)open[1]) &&
           text_format(text, MAX_NAME, "%.*s", (int)strlen(open) - 2, open + 1);
}

/* A last word is a unit only where it cannot be something else, as in "Phase A" and "reads/s". */
static bool parse_last_word(const char *name, struct parsed_unit *unit)
{
    const char *word = strchr(name, '\0');
    while (word > name && !strchr("_ /.", word[-1]))
        word--;
    bool after_slash = word > name && word[-1] == '/';
    if (after_slash && name_has_word(name, "flops gflops ops perf performance"))
        return false;

    /* An identifier's case means nothing: POWER_MW is in milliwatts. */
    char lower[MAX_NAME];
    copy_lower(lower, sizeof lower, word);
    bool is_identifier = word > name && word[-1] == '_';
    if (parse_prefixed(is_identifier ? lower : word, unit))
        return !name_has_word(name, "per");
    return (strlen(word) > 1 || *word == '%') && unit_parse(word, unit) &&
           has_word("C %", unit->name);
}

struct parsed_unit unit_of_column(const char *name)
{
    char text[MAX_NAME];
    struct parsed_unit unit;
    bool has_brackets = bracketed_text(name, text);
    if (has_brackets ? unit_parse(text, &unit) : parse_last_word(name, &unit))
        return unit;

    /* As in "Power (W) avg" and "Power [W] (socket 0)". */
    for (const char *open = name; (open = strpbrk(open, "([")); open++) {
        char inner[16];
        if (text_format(inner, sizeof inner, "%.*s", (int)strcspn(open + 1, ")]"), open + 1) &&
            unit_parse(inner, &unit))
            return unit;
    }
    if (has_brackets)
        return unit_from_text(text);
    copy_lower(text, sizeof text, name);
    if (name_has_word(name, "per"))
        return unit_from_text("");
    if (strstr(text, "watt") && name_has_word(name, "hour hours"))
        return unit_from_text(strstr(text, "kilowatt") ? "kWh" : "Wh");
    return unit_from_text(*name == '%'                    ? "%"
                          : name_has_word(name, "joules") ? "J"
                                                          : unit_of_name(text));
}

double seconds_in_unit_of(const char *name)
{
    static const struct {
        const char *words;
        double seconds;
    } units[] = {
        {"s sec secs seconds", 1},
        {"ms msec millis milliseconds", 1e-3},
        {"us µs usec micros microseconds", 1e-6},
        {"ns nsec nanos nanoseconds", 1e-9},
        {"min minutes", 60},
        {"h hours", 3600},
        {"days", 86400},
    };
    char text[MAX_NAME];
    if (!bracketed_text(name, text)) {
        const char *word = strchr(name, '\0');
        while (word > name && !strchr("_ /", word[-1]))
            word--;
        text_copy(text, sizeof text, word);
    }
    for (size_t i = 0; i < LENGTH(units); i++)
        if (is_one_of(units[i].words, text))
            return units[i].seconds;
    return 0;
}
