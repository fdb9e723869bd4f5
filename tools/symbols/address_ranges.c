#include "symbols/address_ranges.h"

#include "util/alloc.h"

#include <stdlib.h>

void ranges_add(struct address_ranges *ranges, struct address_range range)
{
    if (range.start < range.end)
        *PUSH(ranges->items, ranges->count) = range;
}

static int by_start(const void *left, const void *right)
{
    const struct address_range *a = left, *b = right;
    return a->start == b->start ? a->priority - b->priority : a->start < b->start ? -1 : 1;
}

void ranges_sort(struct address_ranges *ranges)
{
    size_t sorted = 1;
    while (sorted < ranges->count &&
           by_start(&ranges->items[sorted - 1], &ranges->items[sorted]) <= 0)
        sorted++;
    if (sorted < ranges->count)
        qsort(ranges->items, ranges->count, sizeof *ranges->items, by_start);
}

const struct address_range *ranges_find(const struct address_ranges *ranges, uint64_t address)
{
    size_t low = 0, high = ranges->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (ranges->items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low > 0 && address < ranges->items[low - 1].end ? &ranges->items[low - 1] : NULL;
}
