/* Decodes a register's value into physical quantities. */
#pragma once

#include "machine/msr.h"
#include "output/json.h"

/* The clocks, degrees, watts or joules in a known register, as an object whose keys end in their
 * units, as meters' names do. Reads any other registers that the conversion needs. */
json_t *decode_register(const struct machine *machine, struct msr_file *file, uint32_t address,
                        uint64_t value);
