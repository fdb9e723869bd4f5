#include "recording/writer_numbers.h"

#include "base/number.h"

#include <endian.h>
#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum { GROUP = 8, WIDTH = 3 * GROUP, GROUP_LIMIT = 100000000 };

#define ZEROS UINT64_C(0x3030303030303030)

/* The powers of ten that a double represents exactly. */
static const double powers_of_ten[MAX_DECIMALS + 1] = {
    1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22,
};

/* SWAR: eight digits, a byte each, the first in the lowest. Each step halves every lane of the
 * word, dividing by a multiplication that is exact for so small a lane. */
static inline uint64_t unpack_digits(uint64_t group)
{
    uint64_t fours = group / 10000 | (group % 10000) << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & 0x0000007f0000007f;
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = (twos * 103 >> 10) & 0x000f000f000f000f;
    return tens | (twos - 10 * tens) << 8;
}

static inline char *put_group(char *out, uint64_t digits)
{
    uint64_t text = htole64(digits | ZEROS);
    memcpy(out, &text, GROUP);
    return out + GROUP;
}

static inline char *put_first_group(char *out, uint64_t group)
{
    uint64_t digits = unpack_digits(group);
    int zeros = group ? __builtin_ctzll(digits) / 8 : GROUP - 1;
    return put_group(out, digits >> 8 * zeros) - zeros;
}

static inline char *put_integer(char *out, uint64_t number)
{
    uint64_t upper = number / GROUP_LIMIT;
    if (upper == 0)
        return put_first_group(out, number);
    if (upper < GROUP_LIMIT)
        out = put_first_group(out, upper);
    else
        out = put_group(put_first_group(out, upper / GROUP_LIMIT),
                        unpack_digits(upper % GROUP_LIMIT));
    return put_group(out, unpack_digits(number % GROUP_LIMIT));
}

char *put_fixed(char *out, uint64_t steps, int decimals)
{
    char *end = put_integer(out, steps);
    if (decimals == 0 || steps == 0)
        return end;

    /* Moves of a fixed size are a few instructions, where exact ones would be calls. */
    char moved[WIDTH];
    int whole_digits = (int)(end - out) - decimals;
    if (whole_digits > 0) {
        memcpy(moved, out + whole_digits, WIDTH);
        out[whole_digits] = '.';
        memcpy(out + whole_digits + 1, moved, WIDTH);
        end++;
    } else {
        memcpy(moved, out, WIDTH);
        memset(out, '0', WIDTH);
        out[1] = '.';
        memcpy(out + 2 - whole_digits, moved, WIDTH);
        end += 2 - whole_digits;
    }
    while (end[-1] == '0')
        end--;
    return end - (end[-1] == '.');
}

/* The decimals that give a positive value so many digits. It may be too many to write. */
static int decimals_for(double value, int digits)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    int binary_exponent = (int)(bits >> (DBL_MANT_DIG - 1)) - (DBL_MAX_EXP - 1);
    int decimals = digits - 1 - (binary_exponent * 1233 >> 12); /* times log10(2) */
    if (decimals <= 0 || decimals > MAX_DECIMALS)
        return decimals < 0 ? 0 : decimals;
    return decimals - (value * powers_of_ten[decimals] >= powers_of_ten[digits]);
}

static char *put_with_printf(char *out, double value, int digits)
{
    double again;
    int length = snprintf(out, NUMBER_BUFFER_SIZE - 1, "%.*g", MIN(digits, DBL_DIG), value);
    if (digits == EXACT_DIGITS && (!parse_double(out, &again) || again != value))
        length = snprintf(out, NUMBER_BUFFER_SIZE - 1, "%.*g", digits, value);
    return out + length;
}

char *put_real(char *out, double value, int digits)
{
    *out = '-';
    out += value < 0;
    value = fabs(value);
    if (value >= 0x1p64)
        return put_with_printf(out, value, digits);
    if (value >= 0x1p52 || value == (double)(int64_t)value)
        return put_integer(out, (uint64_t)value);

    int decimals = decimals_for(value, MIN(digits, DBL_DIG));
    if (decimals > MAX_DECIMALS)
        return put_with_printf(out, value, digits);
    int64_t steps = (int64_t)(value * powers_of_ten[decimals] + 0.5); /* NOLINT: it is positive */
    if (digits < EXACT_DIGITS || (double)steps / powers_of_ten[decimals] == value)
        return put_fixed(out, (uint64_t)steps, decimals);

    if ((decimals = decimals_for(value, EXACT_DIGITS)) > MAX_DECIMALS)
        return put_with_printf(out, value, digits);
    /* The product is too long for a double; fma gives what its rounding dropped. */
    double product = value * powers_of_ten[decimals];
    steps = (int64_t)product + llrint(fma(value, powers_of_ten[decimals], -product));
    return put_fixed(out, (uint64_t)steps, decimals);
}

int decimals_of_scale(double scale)
{
    for (int decimals = 0; decimals <= MAX_DECIMALS; decimals++)
        if (fabs(scale * powers_of_ten[decimals] - 1) < 4 * DBL_EPSILON)
            return decimals;
    return -1;
}
