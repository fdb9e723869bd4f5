#include "machine/base_clock.h"

#include "base/array.h"
#include "base/number.h"
#include "base/sysroot.h"
#include "base/text.h"
#include "machine/msr_table.h"

#include <math.h>
#include <string.h>

enum { PSTATES = 8 };

static bool is_plausible(double mhz)
{
    return mhz >= 100 && mhz <= 10000;
}

/* A crystal does not give exactly the rated clock. */
static bool is_about(double mhz, double other_mhz)
{
    return fabs(mhz - other_mhz) <= 0.02 * other_mhz;
}

double bus_clock_mhz(const struct machine *machine, struct msr_file *file)
{
    static const double atom_buses[] = {
        250 / 3.0, 100, 400 / 3.0, 350 / 3.0, 80, 280 / 3.0, 90, 800 / 9.0, 87.5,
    };
    enum { SILVERMONT_BUSES = 5 };
    enum bus_clock bus = machine->model->bus;
    if (bus == BUS_100_MHZ || bus == BUS_133_MHZ)
        return bus == BUS_100_MHZ ? 100 : 400 / 3.0;

    uint64_t value;
    if (msr_read(file, MSR_FSB_FREQ, &value) < 0)
        return 0;
    uint64_t choice = bit_field(value, bus == BUS_AIRMONT ? 3 : 2, 0);
    return choice < (bus == BUS_AIRMONT ? LENGTH(atom_buses) : SILVERMONT_BUSES)
               ? atom_buses[choice]
               : 0;
}

double pstate_mhz(const struct machine *machine, uint64_t pstate)
{
    if (!bit_field(pstate, 63, 63))
        return 0;
    uint64_t divisor = bit_field(pstate, 13, 8);
    switch (machine->model->pstate) {
    case PSTATE_K10:
        return (double)(100 * (bit_field(pstate, 5, 0) + 16) >> bit_field(pstate, 8, 6));
    case PSTATE_ZEN:
        return divisor ? 200 * (double)bit_field(pstate, 7, 0) / (double)divisor : 0;
    case PSTATE_ZEN5:
        return 5 * (double)bit_field(pstate, 11, 0);
    default:
        return 0;
    }
}

static double from_intel_ratio(const struct machine *machine, struct msr_file *file)
{
    /* Before Nehalem, which brought this flag, the register meant something else. */
    if (!machine->model->microarchitecture && !identity_has_flag(&machine->identity, "nonstop_tsc"))
        return 0;
    uint64_t ratio = machine->model->turbo == TURBO_SILVERMONT
                         ? bit_field(msr_value(file, MSR_ATOM_CORE_RATIOS), 21, 16)
                         : bit_field(msr_value(file, MSR_PLATFORM_INFO), 15, 8);
    return (double)ratio * bus_clock_mhz(machine, file);
}

static double from_pstates(const struct machine *machine, struct msr_file *file)
{
    if (machine->model->pstate != PSTATE_K10)
        return pstate_mhz(machine, msr_value(file, MSR_AMD_PSTATE(0)));
    /* Boost states come first, and no register counts them. The time-stamp counter runs at base. */
    for (unsigned i = 0; i < PSTATES; i++) {
        double mhz = pstate_mhz(machine, msr_value(file, MSR_AMD_PSTATE(i)));
        if (is_about(mhz, machine->identity.stated_mhz))
            return mhz;
    }
    return 0;
}

static double from_registers(const struct machine *machine, const struct cpu *cpu)
{
    bool intel = machine->identity.vendor == VENDOR_INTEL;
    struct msr_file file;
    if ((!intel && machine->model->pstate == PSTATE_UNKNOWN) || msr_open(&file, cpu->id) < 0)
        return 0;
    double mhz = intel ? from_intel_ratio(machine, &file) : from_pstates(machine, &file);
    msr_close(&file);
    return mhz;
}

static double from_file(const struct cpu *cpu, const char *name, double mhz_per_unit)
{
    int64_t value;
    if (sysroot_number(&value, CPU_DIRECTORY "/cpu%u/%s", cpu->id, name) < 0)
        return 0;
    return (double)value * mhz_per_unit;
}

/* As in "Intel(R) Xeon(R) CPU E5-2670 v2 @ 2.50GHz". */
static double from_model_name(const char *name)
{
    const char *text = strchr(name, '@');
    double ghz;
    if (!text++ || !scan_double(&text, &ghz) || !starts_with(text, "GHz"))
        return 0;
    return ghz * 1000;
}

struct base_clock base_clock_of(const struct machine *machine, const struct cpu *cpu)
{
    double mhz;
    if (is_plausible(mhz = from_registers(machine, cpu)))
        return (struct base_clock){mhz, "msr"};
    if (is_plausible(mhz = from_file(cpu, "cpufreq/base_frequency", 1e-3)))
        return (struct base_clock){mhz, "cpufreq"};
    if (is_plausible(mhz = from_model_name(machine->identity.model_name)))
        return (struct base_clock){mhz, "cpuinfo"};
    if (is_plausible(mhz = from_file(cpu, "acpi_cppc/nominal_freq", 1)))
        return (struct base_clock){mhz, "cppc"};
    if (is_plausible(mhz = machine->identity.stated_mhz))
        return (struct base_clock){mhz, "cpuinfo"};
    return (struct base_clock){0};
}

double base_clock_mhz(const struct machine *machine, const struct cpu *cpu)
{
    return base_clock_of(machine, cpu).mhz;
}

double mperf_mhz(const struct machine *machine, const struct cpu *cpu)
{
    struct base_clock base = base_clock_of(machine, cpu);
    double tsc_mhz = machine->identity.stated_mhz;
    if (!identity_has_flag(&machine->identity, "aperfmperf") || !is_plausible(tsc_mhz))
        return base.mhz;
    /* AMD's MPERF counts at the rate of the time-stamp counter, and Intel's only roughly. */
    bool exact = machine->identity.vendor == VENDOR_INTEL &&
                 (strcmp(base.source, "msr") == 0 || is_about(base.mhz, tsc_mhz));
    return exact ? base.mhz : tsc_mhz;
}
