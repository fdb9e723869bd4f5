/* Finds which of many stretches of addresses holds an address. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct range {
    uint64_t start, end;
    uint64_t value;
    int rank; /* of those that start together, the highest is found */
};

/* Start it zeroed, add to it, and sort it before finding. */
struct ranges {
    struct range *items;
    size_t count;
};

void ranges_add(struct ranges *ranges, struct range range);
void ranges_sort(struct ranges *ranges);

/* The last one to start at or before the address, if it reaches that far; else NULL. */
const struct range *ranges_find(const struct ranges *ranges, uint64_t address);
