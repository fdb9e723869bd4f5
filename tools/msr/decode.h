/* What a register's value means. */
#pragma once

#include "machine/msr.h"
#include "machine/turbo.h"

enum { MAX_MEANINGS = MAX_TURBO_STEPS };

struct meaning {
    char name[32]; /* it ends in its unit, as a meter's does */
    double value;
};

struct meanings {
    struct meaning items[MAX_MEANINGS];
    size_t count;
};

/* The clocks, degrees, watts or joules in a known register. It reads any others that this takes. */
struct meanings decode_register(const struct machine *machine, struct msr_file *file,
                                uint32_t address, uint64_t value);
