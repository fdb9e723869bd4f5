/* Decodes a register's value into physical quantities. */
#pragma once

#include "machine/msr.h"
#include "machine/turbo.h"

enum { MAX_DECODED_VALUES = MAX_TURBO_STEPS };

struct decoded_value {
    char name[32]; /* it ends in its unit, as a meter's does */
    double value;
};

struct decoded_values {
    struct decoded_value items[MAX_DECODED_VALUES];
    size_t count;
};

/* The clocks, degrees, watts or joules in a known register. Reads any other registers that the
 * conversion needs. */
struct decoded_values decode_register(const struct machine *machine, struct msr_file *file,
                                      uint32_t address, uint64_t value);
