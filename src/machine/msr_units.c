#include "machine/msr_units.h"

#include "base/number.h"
#include "machine/msr_table.h"

#include <math.h>

struct thermal_target thermal_target_read(struct msr_file *file)
{
    uint64_t value = msr_value(file, MSR_TEMPERATURE_TARGET);
    double tjmax_c = bit_field(value, 23, 16) ? (double)bit_field(value, 23, 16) : NAN;
    /* Where the offset is narrower, or absent, the other bits are reserved and read 0. */
    return (struct thermal_target){tjmax_c, tjmax_c - (double)bit_field(value, 29, 24)};
}

double core_temperature_c(struct thermal_target target, uint64_t status)
{
    return bit_field(status, 31, 31) ? package_temperature_c(target, status) : NAN;
}

/* This one has no valid bit. A package truly at TjMax would have a flag set. */
double package_temperature_c(struct thermal_target target, uint64_t status)
{
    return status ? target.tjmax_c - (double)bit_field(status, 23, 16) : NAN;
}

uint32_t rapl_unit_address(const struct machine *machine)
{
    return machine->identity.vendor == VENDOR_INTEL ? MSR_RAPL_POWER_UNIT : MSR_AMD_RAPL_POWER_UNIT;
}

double rapl_tick_j(const struct machine *machine, uint64_t units, uint32_t address)
{
    enum rapl_units rule = machine->model->rapl;
    int exponent = (int)bit_field(units, 12, 8);
    if (units == 0)
        return NAN;
    if (rule == RAPL_FIXED_DRAM && address == MSR_DRAM_ENERGY_STATUS)
        return 0x1p-16;
    if (rule == RAPL_JOULE_PSYS && address == MSR_PLATFORM_ENERGY_STATUS)
        return 1;
    return rule == RAPL_MICROJOULES ? ldexp(1e-6, exponent) : ldexp(1, -exponent);
}

double rapl_tick_w(const struct machine *machine, uint64_t units)
{
    int exponent = (int)bit_field(units, 3, 0);
    if (units == 0)
        return NAN;
    return machine->model->rapl == RAPL_MICROJOULES ? ldexp(1e-3, exponent) : ldexp(1, -exponent);
}
