#pragma once

#include <stdint.h>

#define SCRAMBLE_SEED UINT64_C(0x9e3779b97f4a7c15)

/* Marsaglia's xorshift. Always seeded alike, so that every run is the same. */
static inline uint64_t scramble(uint64_t *state)
{
    *state ^= *state << 13;
    *state ^= *state >> 7;
    return *state ^= *state << 17;
}
