#pragma once

#include <stdint.h>

#define XORSHIFT_SEED UINT64_C(0x9e3779b97f4a7c15)

/* Marsaglia's xorshift pseudo-random generator. The seed is fixed, so runs are reproducible. */
static inline uint64_t xorshift64(uint64_t *state)
{
    *state ^= *state << 13;
    *state ^= *state >> 7;
    return *state ^= *state << 17;
}
