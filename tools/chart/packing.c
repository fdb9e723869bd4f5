#include "chart/packing.h"

#include "util/alloc.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

enum { BLOCK = 32, MANTISSA_BITS = FLT_MANT_DIG - 1, MIN_KEPT_BITS = 10 };

static json_t *base64_of(const uint8_t *data, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    char *text = must(malloc(size / 3 * 4 + 4)), *end = text;
    for (size_t at = 0; at < size; at += 3) {
        uint8_t bytes[3] = {0};
        size_t taken = size - at < 3 ? size - at : 3;
        memcpy(bytes, data + at, taken);
        unsigned group = (unsigned)bytes[0] << 16 | (unsigned)bytes[1] << 8 | bytes[2];
        for (size_t i = 0; i < 4; i++)
            *end++ = i <= taken ? digits[group >> (18 - 6 * i) & 63] : '=';
    }
    json_t *string = must(json_stringn_nocheck(text, (size_t)(end - text)));
    free(text);
    return string;
}

static uint8_t *put_block(uint8_t *to, const int64_t *deltas, size_t count)
{
    int64_t min = deltas[0], max = deltas[0];
    for (size_t i = 1; i < count; i++) {
        min = deltas[i] < min ? deltas[i] : min;
        max = deltas[i] > max ? deltas[i] : max;
    }
    uint64_t zigzag = min < 0 ? 2 * (uint64_t)-min - 1 : 2 * (uint64_t)min, bits = 0;
    for (; zigzag >= 128; zigzag >>= 7)
        *to++ = (uint8_t)(zigzag | 128);
    *to++ = (uint8_t)zigzag;

    int width = max > min ? 64 - __builtin_clzll((uint64_t)(max - min)) : 0, filled = 0;
    *to++ = (uint8_t)width;
    for (size_t i = 0; i < count; i++) {
        bits |= (uint64_t)(deltas[i] - min) << filled;
        for (filled += width; filled >= 8; filled -= 8, bits >>= 8)
            *to++ = (uint8_t)bits;
    }
    if (filled > 0)
        *to++ = (uint8_t)bits;
    return to;
}

/* The integers must be below 2^48 in size, so that JavaScript's sums are exact. It changes them. */
static json_t *pack_integers(int64_t *integers, size_t count)
{
    uint8_t *bytes = must(malloc(8 * count + 16)), *end = bytes;
    for (size_t i = count; i-- > 1;)
        integers[i] -= integers[i - 1];
    for (size_t i = 0; i < count; i += BLOCK)
        end = put_block(end, integers + i, count - i < BLOCK ? count - i : BLOCK);
    json_t *text = base64_of(bytes, (size_t)(end - bytes));
    free(bytes);
    return text;
}

/* Times are in ticks of a thousandth of a point, or less. */
json_t *pack_times(const struct time_series *series)
{
    const struct series_point *points = series->points;
    size_t count = series->count;
    double usual_s = fmin(series->totals.covered_s / (double)count, 1);
    double farthest_s = fmax(fabs(points[0].from_s), fabs(points[count - 1].to_s));
    double tick_s = pow(10, floor(log10(fmax(fmax(usual_s / 500, 1e-9), farthest_s * 1e-13))));

    int64_t *ends = must(calloc(3 * count, sizeof *ends)), *leads = ends + count,
            *offsets = leads + count;
    json_t *times = must(json_pack("{sI sf}", "count", (json_int_t)count, "tick_s", tick_s));
    for (size_t i = 0; i < count; i++) {
        ends[i] = llround(points[i].to_s / tick_s);
        leads[i] = llround(points[i].from_s / tick_s) - (i ? ends[i - 1] : 0);
        offsets[i] = llround(points[i].offset_s / tick_s);
    }
    json_object_set_new(times, "ends", pack_integers(ends, count));
    json_object_set_new(times, "leads", pack_integers(leads, count));
    json_object_set_new(times, "offsets", pack_integers(offsets, count));
    free(ends);
    return times;
}

/* A float's bits, less the lowest few, as an integer that rises with it. */
static int64_t float_code(double value, int dropped)
{
    float size = (float)fmin(fabs(value), FLT_MAX / 2);
    uint32_t bits;
    memcpy(&bits, &size, sizeof bits);
    int64_t code = (bits + (1U << dropped >> 1)) >> dropped;
    return value < 0 ? -code : code;
}

/* Each value is kept to a two-thousandth of itself and of the series' range, or better. */
static int bits_to_drop(const struct series_totals *totals)
{
    double size = fmax(fabs(totals->min), fabs(totals->max));
    double kept = MIN_KEPT_BITS + fmax(ceil(log2(size / (totals->max - totals->min))), 0);
    return (int)fmax(MANTISSA_BITS - kept, 0);
}

json_t *pack_values(const struct time_series *series)
{
    size_t count = series->count;
    int dropped = bits_to_drop(&series->totals);
    int64_t *means = must(calloc(4 * count, sizeof *means)), *min = means + count,
            *max = min + count, *densities = max + count;
    bool has_range = false, has_weights = false;
    json_t *breaks = must(json_array());
    for (size_t i = 0; i < count; i++) {
        const struct series_point *point = &series->points[i];
        double seconds = point->to_s - point->from_s,
               density = seconds > 0 ? point->weight / seconds : 1;
        means[i] =
            float_code(point->min == point->max ? point->min : point->sum / point->weight, dropped);
        min[i] = float_code(point->min, dropped);
        max[i] = float_code(point->max, dropped);
        densities[i] = float_code(density, MANTISSA_BITS - MIN_KEPT_BITS);
        has_range |= min[i] != max[i];
        has_weights |= fabs(density - 1) > 1e-3;
        if (series_breaks_before(series, i))
            json_array_append_new(breaks, json_integer((json_int_t)i));
    }

    json_t *values =
        must(json_pack("{sb si so so}", "reduced", series->width_s > 0, "dropped_bits", dropped,
                       "breaks", breaks, "mean", pack_integers(means, count)));
    if (has_range) {
        json_object_set_new(values, "min", pack_integers(min, count));
        json_object_set_new(values, "max", pack_integers(max, count));
    }
    if (has_weights)
        json_object_set_new(values, "weights", pack_integers(densities, count));
    free(means);
    return values;
}
