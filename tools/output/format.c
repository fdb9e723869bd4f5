#include "output/format.h"

#include "base/text.h"
#include "base/utf8.h"
#include "board/naming.h"
#include "util/alloc.h"

#include <stdarg.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { MIN_LINE_WIDTH = 60, MAX_LINE_WIDTH = 100 };

bool uses_colour(FILE *stream)
{
    const char *off = getenv("NO_COLOR"), *terminal = getenv("TERM");
    bool wanted = !(off && *off) && terminal && strcmp(terminal, "dumb") != 0;
    return wanted && isatty(fileno(stream));
}

size_t line_width(FILE *stream)
{
    struct winsize size;
    if (ioctl(fileno(stream), TIOCGWINSZ, &size) < 0 || size.ws_col == 0 ||
        size.ws_col > MAX_LINE_WIDTH)
        return MAX_LINE_WIDTH;
    return size.ws_col < MIN_LINE_WIDTH ? MIN_LINE_WIDTH : size.ws_col;
}

void print_styled(FILE *stream, const char *style, const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    must(length < 0 ? NULL : text);

    int leading = (int)strspn(format, "\n");
    const char *ending = format + strlen(format);
    for (; length > leading && ending[-1] == '\n'; ending--)
        text[--length] = '\0';
    bool is_styled = style && uses_colour(stream);
    fprintf(stream, "%.*s%s%s%s%s", leading, format, is_styled ? style : "",
            utf8_sanitize(text + leading), is_styled ? SGR_RESET : "", ending);
    free(text);
}

char *shell_words(char *const *words)
{
    char *text;
    size_t size;
    FILE *stream = must(open_memstream(&text, &size));
    for (char *const *word = words; *word; word++) {
        const char *quote = is_plain_name(*word, "./=:,+@%") ? "" : "'";
        fprintf(stream, "%s%s", word == words ? "" : " ", quote);
        for (const char *c = *word; *c; c++)
            fprintf(stream, *c == '\'' ? "'\\%c'" : "%c", *c);
        fputs(quote, stream);
    }
    fclose(stream);
    return text;
}

static struct value_text with_commas(double value, const char *unit)
{
    char digits[24];
    struct value_text result;
    if (!text_format(digits, sizeof digits, "%.0f", fabs(value))) {
        text_format(result.text, sizeof result.text, "%.3g%s%s", value, *unit ? " " : "", unit);
        return result;
    }

    size_t length = 0;
    if (round(value) < 0)
        result.text[length++] = '-';
    for (const char *digit = digits; *digit; digit++) {
        if (digit > digits && strlen(digit) % 3 == 0)
            result.text[length++] = ',';
        result.text[length++] = *digit;
    }
    text_format(result.text + length, sizeof result.text - length, "%s%s", *unit ? " " : "", unit);
    return result;
}

/* Three significant digits, or as many as lie before the point. */
static struct value_text rounded(double value, const char *unit)
{
    double size = fabs(value);
    if (size >= 99.95 || size == 0)
        return with_commas(value, unit);
    struct value_text result;
    text_format(result.text, sizeof result.text, size < 0.9995 ? "%.*g%s%s" : "%.*f%s%s",
                size < 0.9995 ? 3 : 1 + (size < 9.995), value, *unit ? " " : "", unit);
    return result;
}

struct value_text format_value(double value, const char *unit)
{
    static const struct {
        const char *unit, *scaled;
        double from, factor;
    } steps[] = {
        {"s", "s", 1, 1},
        {"s", "ms", 1e-3, 1e-3},
        {"s", "us", 1e-12, 1e-6},
        {"J", "MJ", 1e7, 1e6},
        {"J", "kJ", 1e4, 1e3},
        {"J", "J", 1, 1},
        {"J", "mJ", 1e-12, 1e-3},
        {"Wh", "MWh", 1e6, 1e6},
        {"Wh", "kWh", 1e3, 1e3},
        {"g", "kg", 1e3, 1e3},
        {"g", "g", 1, 1},
        {"g", "mg", 1e-3, 1e-3},
        {"g", "ug", 1e-12, 1e-6},
        {"B", "TiB", 0x1p40, 0x1p40},
        {"B", "GiB", 0x1p30, 0x1p30},
        {"B", "MiB", 0x1p20, 0x1p20},
        {"B", "KiB", 0x1p10, 0x1p10},
    };
    struct value_text result = {"-"};
    if (!isfinite(value))
        return result;
    if (strcmp(unit, "%") == 0) {
        text_format(result.text, sizeof result.text, "%.1f%%", value);
        return result;
    }
    for (size_t i = 0; i < LENGTH(steps); i++)
        if (strcmp(unit, steps[i].unit) == 0 && fabs(value) >= steps[i].from)
            return rounded(value / steps[i].factor, steps[i].scaled);
    return value == trunc(value) ? with_commas(value, unit) : rounded(value, unit);
}
