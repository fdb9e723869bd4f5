#include "machine/base_clock.h"

#include "base/number.h"
#include "base/sysroot.h"
#include "base/text.h"

#include <string.h>

static bool is_plausible(double mhz)
{
    return mhz >= 100 && mhz <= 10000;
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

double base_clock_mhz(const struct machine *machine, const struct cpu *cpu)
{
    double mhz;
    if (is_plausible(mhz = from_file(cpu, "cpufreq/base_frequency", 1e-3)) ||
        is_plausible(mhz = from_model_name(machine->identity.model_name)) ||
        is_plausible(mhz = from_file(cpu, "acpi_cppc/nominal_freq", 1)) ||
        is_plausible(mhz = machine->identity.stated_mhz))
        return mhz;
    return 0;
}
