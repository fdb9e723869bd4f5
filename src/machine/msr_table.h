/* The registers that Prony knows. None of them identifies a machine, so a capture may hold all. */
#pragma once

#include "machine/identity.h"

#include <stdint.h>

#define MSR_TSC                         0x10U
#define MSR_APIC_BASE                   0x1bU
#define MSR_FSB_FREQ                    0xcdU
#define MSR_PLATFORM_INFO               0xceU
#define MSR_MPERF                       0xe7U
#define MSR_APERF                       0xe8U
#define MSR_CLOCK_MODULATION            0x19aU
#define MSR_THERM_STATUS                0x19cU
#define MSR_MISC_ENABLE                 0x1a0U
#define MSR_TEMPERATURE_TARGET          0x1a2U
#define MSR_TURBO_RATIO_LIMIT           0x1adU
#define MSR_TURBO_RATIO_LIMIT1          0x1aeU
#define MSR_TURBO_RATIO_LIMIT2          0x1afU
#define MSR_PACKAGE_THERM_STATUS        0x1b1U
#define MSR_RAPL_POWER_UNIT             0x606U
#define MSR_PKG_POWER_LIMIT             0x610U
#define MSR_PKG_ENERGY_STATUS           0x611U
#define MSR_PKG_POWER_INFO              0x614U
#define MSR_DRAM_ENERGY_STATUS          0x619U
#define MSR_PP0_ENERGY_STATUS           0x639U
#define MSR_PP1_ENERGY_STATUS           0x641U
#define MSR_PLATFORM_ENERGY_STATUS      0x64dU
#define MSR_SECONDARY_TURBO_RATIO_LIMIT 0x650U
#define MSR_ATOM_CORE_RATIOS            0x66aU
#define MSR_ATOM_TURBO_RATIOS           0x66cU

#define MSR_AMD_HWCR               0xc0010015U
#define MSR_AMD_PSTATE_LIMIT       0xc0010061U
#define MSR_AMD_PSTATE_STATUS      0xc0010063U
#define MSR_AMD_PSTATE(number)     (0xc0010064U + (number))
#define MSR_AMD_RAPL_POWER_UNIT    0xc0010299U
#define MSR_AMD_CORE_ENERGY_STATUS 0xc001029aU
#define MSR_AMD_PKG_ENERGY_STATUS  0xc001029bU

struct msr_field {
    const char *name;
    unsigned high, low;
    const char *meaning;
};

enum msr_vendors { MSR_OF_INTEL = 1, MSR_OF_AMD = 2, MSR_OF_BOTH = 3 };

struct known_msr {
    const char *name; /* as in the vendors' manuals, without IA32_ or MSR_ */
    uint32_t address;
    enum msr_vendors vendors;
    const char *summary;
    const struct msr_field *fields; /* ends at one with no name; NULL where it has none */
};

/* By rising address. Ends at one with no name. */
extern const struct known_msr known_msrs[];

/* Whether this vendor's processors may have it. */
bool msr_applies(const struct known_msr *known, enum vendor vendor);

/* NULL for one that is unknown. A name may be in any case, and start with IA32_ or MSR_; where both
 * vendors use it, it means this one's. */
const struct known_msr *msr_named(const char *name, enum vendor vendor);
const struct known_msr *msr_at(uint32_t address, enum vendor vendor);
