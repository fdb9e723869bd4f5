/* A merge sort of two million keys, in which the merges fork too. */
#include "kernels.h"

#include <string.h>

enum { COUNT = 1 << 21, SERIAL_BELOW = 2048, INSERTION_BELOW = 16 };

struct merge {
    const uint32_t *a, *b;
    size_t a_count, b_count;
    uint32_t *out;
};

/* Sorts `keys` into `keys` itself or into `spare`. */
struct sort {
    uint32_t *keys, *spare;
    size_t count;
    bool into_spare;
};

static struct sort whole;
static uint64_t key_sum;

static void merge_serially(struct merge part)
{
    const uint32_t *a_end = part.a + part.a_count, *b_end = part.b + part.b_count;
    while (part.a < a_end && part.b < b_end) {
        bool from_b = *part.b < *part.a;
        *part.out++ = from_b ? *part.b : *part.a;
        part.a += !from_b;
        part.b += from_b;
    }
    memcpy(part.out, part.a, (size_t)(a_end - part.a) * sizeof *part.a);
    memcpy(part.out, part.b, (size_t)(b_end - part.b) * sizeof *part.b);
}

static size_t count_below(const uint32_t *keys, size_t count, uint32_t bound)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = (low + count) / 2;
        if (keys[middle] < bound)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

static void merge(void *context, size_t index, void *merges)
{
    struct merge part = ((struct merge *)merges)[index];
    if (part.a_count < part.b_count)
        part = (struct merge){part.b, part.a, part.b_count, part.a_count, part.out};
    if (part.a_count < SERIAL_BELOW) {
        merge_serially(part);
        return;
    }
    size_t a = part.a_count / 2, b = count_below(part.b, part.b_count, part.a[a]);
    struct merge halves[] = {
        {part.a, part.b, a, b, part.out},
        {part.a + a, part.b + b, part.a_count - a, part.b_count - b, part.out + a + b},
    };
    runtime_fork(context, 2, merge, halves);
}

static void insert_each(const uint32_t *keys, size_t count, uint32_t *out)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t key = keys[i];
        size_t at = i;
        for (; at > 0 && out[at - 1] > key; at--)
            out[at] = out[at - 1];
        out[at] = key;
    }
}

static void sort(void *context, size_t index, void *sorts)
{
    struct sort part = ((struct sort *)sorts)[index];
    uint32_t *out = part.into_spare ? part.spare : part.keys;
    uint32_t *in = part.into_spare ? part.keys : part.spare;
    if (part.count < INSERTION_BELOW) {
        insert_each(part.keys, part.count, out);
        return;
    }
    size_t half = part.count / 2;
    struct sort halves[] = {
        {part.keys, part.spare, half, !part.into_spare},
        {part.keys + half, part.spare + half, part.count - half, !part.into_spare},
    };
    if (part.count < SERIAL_BELOW) {
        sort(context, 0, halves);
        sort(context, 1, halves);
    } else {
        runtime_fork(context, 2, sort, halves);
    }
    merge(context, 0, &(struct merge){in, in + half, half, part.count - half, out});
}

static void sort_prepare(void *context)
{
    (void)context;
    whole = (struct sort){allocate(COUNT, sizeof(uint32_t)), allocate(COUNT, sizeof(uint32_t)),
                          COUNT, false};
}

static void sort_reset(void)
{
    key_sum = 0;
    for (size_t i = 0; i < COUNT; i++)
        key_sum += whole.keys[i] = (uint32_t)scramble(scramble(i));
}

static void sort_round(void *context)
{
    runtime_tasks(context, sort, &whole);
}

static bool sort_is_right(void)
{
    uint64_t sum = whole.keys[0];
    for (size_t i = 1; i < COUNT && whole.keys[i - 1] <= whole.keys[i]; i++)
        sum += whole.keys[i];
    return sum == key_sum;
}

const struct kernel sort_kernel = {.name = "sort",
                                   .prepare = sort_prepare,
                                   .reset = sort_reset,
                                   .round = sort_round,
                                   .is_right = sort_is_right};
