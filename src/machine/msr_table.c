#include "machine/msr_table.h"

#include <string.h>
#include <strings.h>

#define FIELDS(...) ((const struct msr_field[]){__VA_ARGS__, {0}})

/* clang-format off */
#define THERMAL_FIELDS                                                                             \
    {"throttling", 0, 0, "too hot, and slowed down now"},                                          \
    {"throttling_log", 1, 1, "the same, since the log was cleared"},                               \
    {"prochot", 2, 2, "slowed down now by another device"},                                        \
    {"prochot_log", 3, 3, "the same, since the log was cleared"},                                  \
    {"critical", 4, 4, "at the critical temperature now"},                                         \
    {"critical_log", 5, 5, "the same, since the log was cleared"},                                 \
    {"thresholds", 9, 6, "two alarms that software sets, with their logs; not throttling"},        \
    {"power_limit", 10, 10, "held back now by a power limit"},                                     \
    {"power_limit_log", 11, 11, "the same, since the log was cleared"}

static const struct msr_field unit_fields[] = {
    {"power_unit", 3, 0, "a tick is 2^-N W"},
    {"energy_unit", 12, 8, "a tick is 2^-N J"},
    {"time_unit", 19, 16, "a tick is 2^-N s"},
    {0},
};

static const struct msr_field energy_fields[] = {
    {"energy", 31, 0, "ticks; it wraps"},
    {0},
};

static const struct msr_field pstate_fields[] = {
    {"enabled", 63, 63, "this P-state exists"},
    {0},
};

#define INTEL(name) #name, MSR_##name, MSR_OF_INTEL
#define AMD(name)   #name, MSR_AMD_##name, MSR_OF_AMD
#define BOTH(name)  #name, MSR_##name, MSR_OF_BOTH
#define PSTATE(n)   {"PSTATE" #n, MSR_AMD_PSTATE(n), MSR_OF_AMD, "P-state " #n, pstate_fields}

const struct known_msr known_msrs[] = {
    {BOTH(TSC), "the time-stamp counter", NULL},
    {BOTH(APIC_BASE), "the local interrupt controller", FIELDS(
        {"bootstrap", 8, 8, "this CPU started the machine"},
        {"x2apic", 10, 10, "it is in x2APIC mode"},
        {"enabled", 11, 11, "it is on"},
        {"page", 51, 12, "its address, in pages of 4 KiB"})},
    {INTEL(FSB_FREQ), "the bus clock of Silvermont and Airmont", FIELDS(
        {"bus", 3, 0, "which of the model's bus clocks"})},
    {INTEL(PLATFORM_INFO), "the base clock", FIELDS(
        {"base_ratio", 15, 8, "times the bus clock"},
        {"turbo_writable", 28, 28, "the turbo ratios can be set"},
        {"offset_writable", 30, 30, "the throttling offset can be set"},
        {"efficient_ratio", 47, 40, "the most efficient ratio"})},
    {BOTH(MPERF), "cycles at the base clock, while busy", NULL},
    {BOTH(APERF), "real cycles, while busy", NULL},
    {INTEL(CLOCK_MODULATION), "skipping cycles on demand", FIELDS(
        {"duty", 3, 0, "sixteenths of the cycles that run"},
        {"enabled", 4, 4, "cycles are skipped"})},
    {INTEL(THERM_STATUS), "a core's temperature and throttling", FIELDS(
        THERMAL_FIELDS,
        {"current_limit", 12, 12, "held back now by a current limit"},
        {"current_limit_log", 13, 13, "the same, since the log was cleared"},
        {"cross_domain", 14, 14, "held back now for another part of the chip"},
        {"cross_domain_log", 15, 15, "the same, since the log was cleared"},
        {"readout", 23, 16, "degrees below TjMax"},
        {"resolution", 30, 27, "degrees"},
        {"valid", 31, 31, "the readout holds"})},
    {INTEL(MISC_ENABLE), "feature switches", FIELDS(
        {"speedstep", 16, 16, "software may choose the clock"},
        {"turbo_disabled", 38, 38, "turbo is off"})},
    {INTEL(TEMPERATURE_TARGET), "the temperature at which it throttles", FIELDS(
        {"tjmax", 23, 16, "degrees Celsius"},
        {"offset", 29, 24, "it throttles this many degrees earlier"})},
    {INTEL(TURBO_RATIO_LIMIT), "turbo ratios", NULL},
    {INTEL(TURBO_RATIO_LIMIT1), "more turbo ratios, or their core counts", NULL},
    {INTEL(TURBO_RATIO_LIMIT2), "Haswell-EP's last turbo ratios", NULL},
    {INTEL(PACKAGE_THERM_STATUS), "a package's temperature and throttling", FIELDS(
        THERMAL_FIELDS,
        {"readout", 23, 16, "degrees below TjMax"})},
    {INTEL(RAPL_POWER_UNIT), "the units of power, energy and time", unit_fields},
    {INTEL(PKG_POWER_LIMIT), "a package's power limits", FIELDS(
        {"long_limit", 14, 0, "power ticks"},
        {"long_enabled", 15, 15, "the long-term limit holds"},
        {"short_limit", 46, 32, "power ticks"},
        {"short_enabled", 47, 47, "the short-term limit holds"},
        {"locked", 63, 63, "the limits cannot change until reset"})},
    {INTEL(PKG_ENERGY_STATUS), "a package's energy", energy_fields},
    {INTEL(PKG_POWER_INFO), "a package's thermal design power", FIELDS(
        {"tdp", 14, 0, "power ticks"})},
    {INTEL(DRAM_ENERGY_STATUS), "the energy of a package's memory", energy_fields},
    {INTEL(PP0_ENERGY_STATUS), "the energy of a package's cores", energy_fields},
    {INTEL(PP1_ENERGY_STATUS), "the integrated GPU's energy", energy_fields},
    {INTEL(PLATFORM_ENERGY_STATUS), "the whole platform's energy", energy_fields},
    {INTEL(SECONDARY_TURBO_RATIO_LIMIT), "the turbo ratios of a hybrid's efficient cores", NULL},
    {INTEL(ATOM_CORE_RATIOS), "Silvermont's base clock", FIELDS(
        {"base_ratio", 21, 16, "times the bus clock"})},
    {INTEL(ATOM_TURBO_RATIOS), "Silvermont's turbo ratios", NULL},

    {AMD(HWCR), "feature switches", FIELDS(
        {"boost_disabled", 25, 25, "boost is off"})},
    {AMD(PSTATE_LIMIT), "the P-states that software may choose", FIELDS(
        {"fastest", 2, 0, "a P-state's number"},
        {"slowest", 6, 4, "a P-state's number"})},
    {AMD(PSTATE_STATUS), "the present P-state", FIELDS(
        {"current", 2, 0, "a P-state's number"})},
    PSTATE(0), PSTATE(1), PSTATE(2), PSTATE(3), PSTATE(4), PSTATE(5), PSTATE(6), PSTATE(7),
    {AMD(RAPL_POWER_UNIT), "the units of power, energy and time", unit_fields},
    {AMD(CORE_ENERGY_STATUS), "one core's energy", energy_fields},
    {AMD(PKG_ENERGY_STATUS), "a package's energy", energy_fields},
    {0},
};
/* clang-format on */

bool msr_applies(const struct known_msr *known, enum vendor vendor)
{
    if (vendor == VENDOR_AMD || vendor == VENDOR_HYGON)
        return known->vendors & MSR_OF_AMD;
    return vendor == VENDOR_INTEL ? known->vendors & MSR_OF_INTEL : known->vendors == MSR_OF_BOTH;
}

static const char *without(const char *prefix, const char *name)
{
    return strncasecmp(name, prefix, strlen(prefix)) == 0 ? name + strlen(prefix) : name;
}

const struct known_msr *msr_named(const char *name, enum vendor vendor)
{
    const struct known_msr *found = NULL;
    name = without("IA32_", without("MSR_", name));
    for (const struct known_msr *known = known_msrs; known->name; known++)
        if (strcasecmp(known->name, name) == 0 && (!found || msr_applies(known, vendor)))
            found = known;
    return found;
}

const struct known_msr *msr_at(uint32_t address, enum vendor vendor)
{
    for (const struct known_msr *known = known_msrs; known->name; known++)
        if (known->address == address && msr_applies(known, vendor))
            return known;
    return NULL;
}
