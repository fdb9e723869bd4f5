/* A sorted array of address ranges, with lookup by binary search. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct address_range {
    uint64_t start, end;
    uint64_t value;
    int priority; /* breaks ties between equal starts; the highest wins */
};

/* Zero it, add the ranges, and sort it before any lookup. */
struct address_ranges {
    struct address_range *items;
    size_t count;
};

void ranges_add(struct address_ranges *ranges, struct address_range range);
void ranges_sort(struct address_ranges *ranges);

/* Returns the last range that starts at or before the address if it contains it, or else NULL. */
const struct address_range *ranges_find(const struct address_ranges *ranges, uint64_t address);
