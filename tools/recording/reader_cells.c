#include "recording/reader_cells.h"

#include "base/number.h"
#include "base/text.h"
#include "util/alloc.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS         "0123456789"
#define NO_BREAK_SPACE "\xc2\xa0"

static bool is_padding(char c, char delimiter)
{
    return c == ' ' || (c == '\t' && delimiter != '\t');
}

/* Moves a quoted cell's text to its start. Returns that text's end, and moves *at past the quote.
 */
static char *unquote(char **at)
{
    char *to = *at, *from = *at + 1;
    while (*from && (*from != '"' || *++from == '"'))
        *to++ = *from++;
    *at = from;
    return to;
}

void cells_split(struct cells *cells, char *line, char delimiter)
{
    size_t count = 0;
    cells->count = 0;
    for (bool more = true; more; line++) {
        while (is_padding(*line, delimiter))
            line++;
        while (*line == *NO_BREAK_SPACE && starts_with(line, NO_BREAK_SPACE))
            line += 2;
        char *cell = line, *end = *line == '"' && strchr(line + 1, '"') ? unquote(&line) : NULL;
        line = strchrnul(line, delimiter);
        end = end ? end : line;
        while (cell < end && *cell == ' ')
            cell++;
        while (end > cell && is_padding(end[-1], delimiter))
            end--;
        while (end > cell + 1 && memcmp(end - 2, NO_BREAK_SPACE, 2) == 0)
            end -= 2;
        more = *line;
        *end = '\0';

        if (count == cells->capacity)
            PUSH(cells->items, cells->capacity);
        cells->items[count++] = cell;
        if (*cell)
            cells->count = count;
    }
    cells->width = count;
}

char *cells_join(const struct cells *cells, char delimiter)
{
    char *line;
    size_t size;
    FILE *stream = must(open_memstream(&line, &size));
    for (size_t i = 0; i < cells->count; i++) {
        if (i > 0)
            fputc(delimiter, stream);
        fprintf(stream, strchr(cells->items[i], delimiter) ? "\"%s\"" : "%s", cells->items[i]);
    }
    fclose(stream);
    return line;
}

static char decimal_mark_in(const char *cell)
{
    cell += *cell == '-';
    size_t length = strspn(cell, DIGITS ".,"), before = strspn(cell, DIGITS);
    if (before == length || strchr(":/-", cell[length] ? cell[length] : ' '))
        return 0;
    size_t last = length - 1;
    while (isdigit((unsigned char)cell[last]))
        last--;
    size_t after = length - last - 1;
    if (last == before)
        return after && (after != 3 || before > 3 || before == 0 || *cell == '0') ? cell[last] : 0;
    if (before > 3 || (last - before) % 4 != 0) /* a version or an address */
        return 0;
    if (cell[last] != cell[before])
        return cell[last];
    return after != 3 || (last - before == 8 && cell[last] == '.') ? 0
           : cell[last] == '.'                                     ? ','
                                                                   : '.';
}

char decimal_mark_of(const char *rows, char delimiter)
{
    enum { DECISIVE_LEAD = 100 };
    char *copy = must(strdup(rows)), *rest = copy;
    struct cells cells = {0};
    int lead = 0; /* of points over commas, so that one odd cell does not decide */
    while (abs(lead) < DECISIVE_LEAD && rest) {
        cells_split(&cells, strsep(&rest, "\r\n"), delimiter);
        for (size_t i = 0; i < cells.count; i++) {
            char mark = decimal_mark_in(cells.items[i]);
            lead += (mark == '.') - (mark == ',');
        }
    }
    free(cells.items);
    free(copy);
    return lead > 0 ? '.' : lead < 0 ? ',' : 0;
}

int fail_ambiguous_comma(const char *cell)
{
    return fail(-EINVAL,
                "the comma of '%.40s' may mark decimals or thousands; say which with --decimal "
                "comma or --decimal point",
                cell);
}

/* The length of a separator of thousands at `text`; else 0. */
static size_t separator_length(const char *text, char decimal_mark)
{
    static const char *const separators[] = {" ", "'", NO_BREAK_SPACE, "\u202f", "\u2019"};
    size_t length = decimal_mark && *text == (decimal_mark == '.' ? ',' : '.');
    for (size_t i = 0; i < LENGTH(separators) && !length; i++)
        if (starts_with(text, separators[i]))
            length = strlen(separators[i]);
    return length && strspn(text + length, DIGITS) == 3 ? length : 0;
}

/* Digits that 64 bits cannot hold are beyond a double's precision too, and are only counted. */
static const char *scan_digits(const char *text, uint64_t *digits, long *dropped)
{
    uint64_t number = *digits;
    for (unsigned digit; (digit = (unsigned)*text - '0') < 10; text++) {
        if (number < UINT64_MAX / 10)
            number = number * 10 + digit;
        else
            ++*dropped;
    }
    *digits = number;
    return text;
}

static double times_power_of_ten(double value, long exponent)
{
    static const double powers[] = {1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11};
    long size = labs(exponent);
    double power = size < (long)LENGTH(powers) ? powers[size] : pow(10, (double)size);
    return exponent < 0 ? value / power : value * power;
}

/* strtod() would take most of the time of reading, and knows only one locale at a time. */
const char *cell_number(const char *cell, char decimal_mark, double *value)
{
    bool has_unicode_minus = *cell == *"\u2212" && starts_with(cell, "\u2212");
    bool negative = *cell == '-' || has_unicode_minus;
    cell += has_unicode_minus ? strlen("\u2212") : negative || *cell == '+';

    uint64_t digits = 0, written;
    long exponent = 0;
    const char *at = scan_digits(cell, &digits, &exponent);
    char mark = decimal_mark ? decimal_mark : '.';
    if (at > cell && at <= cell + 3 && digits)
        for (size_t skip; *at && *at != mark && (skip = separator_length(at, decimal_mark));)
            at = scan_digits(at + skip, &digits, &exponent);
    bool found = at > cell;
    if (*at == mark) {
        const char *fraction = at + 1;
        at = scan_digits(fraction, &digits, &exponent);
        exponent -= at - fraction;
        found |= at > fraction;
    }
    if (*at == 'e' || *at == 'E') {
        const char *end = at + 1 + (at[1] == '-' || at[1] == '+');
        if (scan_u64(&end, &written) && written < 1000) {
            exponent += at[1] == '-' ? -(long)written : (long)written;
            at = end;
        }
    }
    *value = times_power_of_ten(negative ? -(double)digits : (double)digits, exponent);
    return found && isfinite(*value) ? at : NULL;
}

bool cell_boolean(const char *cell, double *value)
{
    static const char *const words[] = {"no",         "yes",    "false",    "true",
                                        "off",        "on",     "nein",     "ja",
                                        "not active", "active", "disabled", "enabled"};
    for (size_t i = 0; i < LENGTH(words); i++) {
        if (strcasecmp(cell, words[i]) == 0) {
            *value = (double)(i % 2);
            return true;
        }
    }
    return false;
}

bool cell_is_unknown(const char *cell)
{
    static const char *const words[] = {"",    "-",    "--",   "NA",   "N/A", "#N/A", "[N/A]",
                                        "NaN", "-NaN", "null", "None", "inf", "-inf", "?"};
    for (size_t i = 0; i < LENGTH(words); i++)
        if (strcasecmp(cell, words[i]) == 0)
            return true;
    return false;
}
