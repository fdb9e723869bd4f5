#include "msr/decode.h"

#include "base/number.h"
#include "base/text.h"
#include "machine/base_clock.h"
#include "machine/msr_table.h"
#include "machine/msr_units.h"
#include "machine/turbo.h"
#include "util/alloc.h"

#include <math.h>

static void add(json_t *decoded, const char *name, double value)
{
    if (!isnan(value))
        json_object_set_new(decoded, name, json_quantity(value));
}

static void add_clock(json_t *decoded, const char *name, double mhz)
{
    add(decoded, name, mhz > 0 ? mhz : NAN);
}

static void add_turbo_table(json_t *decoded, struct turbo turbo)
{
    for (size_t i = 0; i < turbo.step_count; i++) {
        char name[32];
        text_format(name, sizeof name, "turbo_%u_active_mhz", turbo.steps[i].active_cores);
        add(decoded, name, turbo.steps[i].mhz);
    }
}

static void add_clocks(json_t *decoded, const struct machine *machine, struct msr_file *file,
                       uint32_t address, uint64_t value)
{
    if (address >= MSR_AMD_PSTATE(0) && address <= MSR_AMD_PSTATE(7))
        add_clock(decoded, "clock_mhz", pstate_mhz(machine, value));
    if (address == MSR_FSB_FREQ)
        add_clock(decoded, "bus_mhz", bus_clock_mhz(machine, file));
    if (address == MSR_PLATFORM_INFO) {
        double bus_mhz = bus_clock_mhz(machine, file);
        add_clock(decoded, "base_mhz", (double)bit_field(value, 15, 8) * bus_mhz);
        add_clock(decoded, "efficient_mhz", (double)bit_field(value, 47, 40) * bus_mhz);
    }
    if ((address >= MSR_TURBO_RATIO_LIMIT && address <= MSR_TURBO_RATIO_LIMIT2) ||
        address == MSR_ATOM_TURBO_RATIOS)
        add_turbo_table(decoded, turbo_table_read(machine, file, false));
    if (address == MSR_SECONDARY_TURBO_RATIO_LIMIT)
        add_turbo_table(decoded, turbo_table_read(machine, file, true));
}

static void add_temperatures(json_t *decoded, struct msr_file *file, uint32_t address,
                             uint64_t value)
{
    if (address == MSR_THERM_STATUS)
        add(decoded, "temp_c", core_temperature_c(thermal_target_read(file), value));
    if (address == MSR_PACKAGE_THERM_STATUS)
        add(decoded, "temp_c", package_temperature_c(thermal_target_read(file), value));
    if (address == MSR_TEMPERATURE_TARGET)
        add(decoded, "temp_limit_c", thermal_target_read(file).limit_c);
}

static void add_energy(json_t *decoded, const struct machine *machine, uint64_t units,
                       uint32_t address, uint64_t value)
{
    double tick_j = rapl_tick_j(machine, units, address), tick_w = rapl_tick_w(machine, units);
    switch (address) {
    case MSR_RAPL_POWER_UNIT:
    case MSR_AMD_RAPL_POWER_UNIT:
        add(decoded, "tick_w", tick_w);
        add(decoded, "tick_j", tick_j);
        add(decoded, "tick_s", units ? ldexp(1, -(int)bit_field(units, 19, 16)) : NAN);
        break;
    case MSR_PKG_POWER_INFO:
        add(decoded, "tdp_w", (double)bit_field(value, 14, 0) * tick_w);
        break;
    case MSR_PKG_POWER_LIMIT:
        add(decoded, "long_limit_w", (double)bit_field(value, 14, 0) * tick_w);
        add(decoded, "short_limit_w", (double)bit_field(value, 46, 32) * tick_w);
        break;
    case MSR_PKG_ENERGY_STATUS:
    case MSR_DRAM_ENERGY_STATUS:
    case MSR_PP0_ENERGY_STATUS:
    case MSR_PP1_ENERGY_STATUS:
    case MSR_PLATFORM_ENERGY_STATUS:
    case MSR_AMD_CORE_ENERGY_STATUS:
    case MSR_AMD_PKG_ENERGY_STATUS:
        add(decoded, "energy_j", (double)bit_field(value, 31, 0) * tick_j);
        break;
    default:
        break;
    }
}

json_t *decode_register(const struct machine *machine, struct msr_file *file, uint32_t address,
                        uint64_t value)
{
    json_t *decoded = must(json_object());
    if (value == 0 && address != MSR_FSB_FREQ) /* a VM reads hidden registers as 0 */
        return decoded;
    add_clocks(decoded, machine, file, address, value);
    add_temperatures(decoded, file, address, value);
    add_energy(decoded, machine, msr_value(file, rapl_unit_address(machine)), address, value);
    return decoded;
}
