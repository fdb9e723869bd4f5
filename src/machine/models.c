/* The first row that matches wins. */
#include "machine/models.h"

#include "base/array.h"

#include <stdlib.h>

#define INTEL(numbers, name) INTEL_FAMILY(6, numbers, name)
#define INTEL_FAMILY(...)    ROW(VENDOR_INTEL, __VA_ARGS__)
#define AMD(...)             ROW(VENDOR_AMD, __VA_ARGS__)
#define ARM(...)             ROW(VENDOR_ARM, __VA_ARGS__)
#define ROW(who, kin, range, name)                                                                 \
    .vendor = (who), .family = (kin), .models = (range), .microarchitecture = (name)

#define ALL "0-fff"

/* clang-format off */
static const struct cpu_model models[] = {
    {INTEL("1a", "Nehalem-EP"), .bus = BUS_133_MHZ, .rapl = RAPL_NO_REGISTERS,
     .uncore = UNCORE_NEHALEM},
    {INTEL("2e", "Nehalem-EX"), .bus = BUS_133_MHZ, .rapl = RAPL_NO_REGISTERS, .turbo = TURBO_NONE,
     .uncore = UNCORE_NEHALEM_EX},
    {INTEL("2c", "Westmere-EP"), .bus = BUS_133_MHZ, .rapl = RAPL_NO_REGISTERS,
     .uncore = UNCORE_NEHALEM},
    {INTEL("2f", "Westmere-EX"), .bus = BUS_133_MHZ, .rapl = RAPL_NO_REGISTERS, .turbo = TURBO_NONE,
     .uncore = UNCORE_NEHALEM_EX},
    {INTEL("2d", "Sandy Bridge-EP"), .flops = FLOPS_SANDY_BRIDGE,
     .uncore = UNCORE_SANDY_BRIDGE_EP},
    {INTEL("3e", "Ivy Bridge-EP"), .flops = FLOPS_SANDY_BRIDGE,
     .turbo = TURBO_UP_TO_15, .uncore = UNCORE_IVY_BRIDGE_EP},
    {INTEL("3f", "Haswell-EP"), .turbo = TURBO_UP_TO_18,
     .rapl = RAPL_FIXED_DRAM, .uncore = UNCORE_IVY_BRIDGE_EP},
    {INTEL("4f", "Broadwell-EP"), .flops = FLOPS_INTEL_256,
     .turbo = TURBO_UP_TO_16, .rapl = RAPL_FIXED_DRAM, .uncore = UNCORE_IVY_BRIDGE_EP},
    {INTEL("56", "Broadwell-DE"), .flops = FLOPS_INTEL_256,
     .turbo = TURBO_UP_TO_16, .rapl = RAPL_FIXED_DRAM, .uncore = UNCORE_IVY_BRIDGE_EP},
    {INTEL("55", "Cooper Lake"), .first_stepping = 10,
     .flops = FLOPS_INTEL_512, .turbo = TURBO_GROUPS, .rapl = RAPL_FIXED_DRAM,
     .uncore = UNCORE_SKYLAKE_SP},
    {INTEL("55", "Cascade Lake"), .first_stepping = 5,
     .flops = FLOPS_INTEL_512, .turbo = TURBO_GROUPS, .rapl = RAPL_FIXED_DRAM,
     .uncore = UNCORE_SKYLAKE_SP},
    {INTEL("55", "Skylake-SP"), .flops = FLOPS_INTEL_512,
     .turbo = TURBO_GROUPS, .rapl = RAPL_FIXED_DRAM, .uncore = UNCORE_SKYLAKE_SP},
    {INTEL("6a 6c", "Ice Lake-SP"), .flops = FLOPS_INTEL_512,
     .turbo = TURBO_GROUPS, .rapl = RAPL_FIXED_DRAM, .uncore = UNCORE_ICE_LAKE_SP},
    {INTEL("8f", "Sapphire Rapids"), .flops = FLOPS_INTEL_512,
     .turbo = TURBO_GROUPS, .rapl = RAPL_JOULE_PSYS, .uncore = UNCORE_SAPPHIRE_RAPIDS},
    {INTEL("cf", "Emerald Rapids"), .flops = FLOPS_INTEL_512,
     .turbo = TURBO_GROUPS, .rapl = RAPL_JOULE_PSYS, .uncore = UNCORE_SAPPHIRE_RAPIDS},
    {INTEL("ad-ae", "Granite Rapids"), .flops = FLOPS_INTEL_512,
     .turbo = TURBO_GROUPS, .rapl = RAPL_JOULE_PSYS, .uncore = UNCORE_GRANITE_RAPIDS},
    {INTEL("af", "Sierra Forest"), .turbo = TURBO_GROUPS,
     .uncore = UNCORE_GRANITE_RAPIDS},
    {INTEL("b6", "Grand Ridge"), .turbo = TURBO_GROUPS, .uncore = UNCORE_GRANITE_RAPIDS},
    {INTEL("dd", "Clearwater Forest"), .turbo = TURBO_GROUPS},
    {INTEL_FAMILY(0x13, "01", "Diamond Rapids"), .turbo = TURBO_GROUPS, .rapl = RAPL_NO_REGISTERS},
    {INTEL("57", "Knights Landing"), .turbo = TURBO_XEON_PHI, .rapl = RAPL_FIXED_DRAM,
     .uncore = UNCORE_XEON_PHI},
    {INTEL("85", "Knights Mill"), .turbo = TURBO_XEON_PHI, .rapl = RAPL_FIXED_DRAM,
     .uncore = UNCORE_XEON_PHI},

    {INTEL("1e-1f", "Nehalem"), .bus = BUS_133_MHZ, .rapl = RAPL_NO_REGISTERS,
     .uncore = UNCORE_NEHALEM},
    {INTEL("25", "Westmere"), .bus = BUS_133_MHZ, .rapl = RAPL_NO_REGISTERS,
     .uncore = UNCORE_NEHALEM},
    {INTEL("2a", "Sandy Bridge"), .flops = FLOPS_SANDY_BRIDGE,
     .uncore = UNCORE_SANDY_BRIDGE},
    {INTEL("3a", "Ivy Bridge"), .flops = FLOPS_SANDY_BRIDGE,
     .uncore = UNCORE_SANDY_BRIDGE},
    {INTEL("3c 45-46", "Haswell"), .uncore = UNCORE_SANDY_BRIDGE},
    {INTEL("3d 47", "Broadwell"), .flops = FLOPS_INTEL_256,
     .uncore = UNCORE_SANDY_BRIDGE},
    {INTEL("4e 5e", "Skylake"), .flops = FLOPS_INTEL_256,
     .uncore = UNCORE_SANDY_BRIDGE},
    {INTEL("8e 9e", "Kaby/Coffee Lake"), .flops = FLOPS_INTEL_256,
     .uncore = UNCORE_SANDY_BRIDGE},
    {INTEL("a5-a6", "Comet Lake"), .flops = FLOPS_INTEL_256, .uncore = UNCORE_SANDY_BRIDGE},
    {INTEL("66", "Cannon Lake")},
    {INTEL("7d-7e 9d", "Ice Lake"), .flops = FLOPS_INTEL_512},
    {INTEL("8c-8d", "Tiger Lake"), .flops = FLOPS_INTEL_512, .uncore = UNCORE_TIGER_LAKE},
    {INTEL("a7", "Rocket Lake"), .flops = FLOPS_INTEL_512},
    {INTEL("8a", "Lakefield")},
    {INTEL("97 9a", "Alder Lake"), .uncore = UNCORE_TIGER_LAKE},
    {INTEL("b7 ba bf", "Raptor Lake"), .uncore = UNCORE_TIGER_LAKE},
    {INTEL("d7", "Bartlett Lake")},
    {INTEL("aa ac", "Meteor Lake")},
    {INTEL("b5 c5-c6", "Arrow Lake")},
    {INTEL("bd", "Lunar Lake")},
    {INTEL("cc e5", "Panther Lake")},
    {INTEL("d5", "Wildcat Lake")},
    {INTEL_FAMILY(0x12, "01 03", "Nova Lake")},

    {INTEL("37", "Silvermont"), .bus = BUS_SILVERMONT, .turbo = TURBO_SILVERMONT,
     .rapl = RAPL_MICROJOULES},
    {INTEL("4a 5a", "Silvermont"), .bus = BUS_SILVERMONT, .rapl = RAPL_MICROJOULES},
    {INTEL("4d", "Silvermont"), .bus = BUS_SILVERMONT},
    {INTEL("4c", "Airmont"), .bus = BUS_AIRMONT, .rapl = RAPL_MICROJOULES},
    {INTEL("75", "Airmont"), .bus = BUS_AIRMONT},
    {INTEL("5c 5f", "Goldmont"), .turbo = TURBO_GROUPS},
    {INTEL("7a", "Goldmont Plus")},
    {INTEL("86", "Tremont"), .turbo = TURBO_GROUPS, .uncore = UNCORE_ICE_LAKE_SP},
    {INTEL("96 9c", "Tremont")},
    {INTEL("be", "Gracemont")},

    {AMD(0x0f, ALL, "K8")},
    {AMD(0x10, ALL, "K10"), .uncore = UNCORE_K10, .pstate = PSTATE_K10},
    {AMD(0x11, ALL, "Turion")},
    {AMD(0x12, ALL, "Llano")},
    {AMD(0x14, ALL, "Bobcat")},
    {AMD(0x15, "00-0f", "Bulldozer"), .uncore = UNCORE_BULLDOZER, .pstate = PSTATE_K10},
    {AMD(0x15, ALL, "Bulldozer"), .pstate = PSTATE_K10},
    {AMD(0x16, ALL, "Jaguar"), .pstate = PSTATE_K10},
    {AMD(0x17, "00-2f 50-5f", "Zen"), .flops = FLOPS_ZEN_WIDE,
     .uncore = UNCORE_ZEN_2_CHANNELS, .pstate = PSTATE_ZEN, .integer_alus = 4},
    {AMD(0x17, "30-3f", "Zen 2"), .flops = FLOPS_ZEN,
     .uncore = UNCORE_ZEN_8_CHANNELS, .pstate = PSTATE_ZEN, .integer_alus = 4},
    {AMD(0x17, "40-4f 60-7f 90-91 a0-af", "Zen 2"), .flops = FLOPS_ZEN,
     .uncore = UNCORE_ZEN_2_CHANNELS, .pstate = PSTATE_ZEN, .integer_alus = 4},
    {AMD(0x19, "00-0f", "Zen 3"), .flops = FLOPS_ZEN,
     .uncore = UNCORE_ZEN_8_CHANNELS, .pstate = PSTATE_ZEN, .integer_alus = 4},
    {AMD(0x19, "20-5f", "Zen 3"), .flops = FLOPS_ZEN,
     .uncore = UNCORE_ZEN_2_CHANNELS, .pstate = PSTATE_ZEN, .integer_alus = 4},
    {AMD(0x19, "10-1f 60-af", "Zen 4"), .flops = FLOPS_ZEN4,
     .uncore = UNCORE_ZEN4, .pstate = PSTATE_ZEN, .integer_alus = 4},
    {AMD(0x1a, "00-2f 40-4f 60-7f d0-d7", "Zen 5"), .flops = FLOPS_ZEN,
     .uncore = UNCORE_ZEN5, .pstate = PSTATE_ZEN5, .integer_alus = 6},
    {AMD(0x1a, "50-5f 80-af c0-cf d8-ef", "Zen 6"), .pstate = PSTATE_ZEN5},
    {ROW(VENDOR_HYGON, 0x18, ALL, "Dhyana"), .flops = FLOPS_ZEN_WIDE, .pstate = PSTATE_ZEN},

    {ARM(0x41, "d08", "Cortex-A72")},
    {ARM(0x41, "d0c", "Neoverse N1")},
    {ARM(0x41, "d40", "Neoverse V1"), .flops = FLOPS_ARM_256},
    {ARM(0x41, "d49", "Neoverse N2"), .flops = FLOPS_ARM_128},
    {ARM(0x41, "d4a", "Neoverse E1")},
    {ARM(0x41, "d4f", "Neoverse V2"), .flops = FLOPS_ARM_128},
    {ARM(0x41, "d83-d84", "Neoverse V3"), .flops = FLOPS_ARM_128},
    {ARM(0x41, "d8e", "Neoverse N3"), .flops = FLOPS_ARM_128},
    {ARM(0x43, "0af", "ThunderX2")},
    {ARM(0x46, "001", "A64FX")},
    {ARM(0x46, "003", "Monaka")},
    {ARM(0x48, "d01", "TaiShan V110")},
    {ARM(0x4e, "010", "Olympus")},
    {ARM(0x6d, "d49", "Cobalt 100"), .flops = FLOPS_ARM_128},
    {ARM(0xc0, "ac3-ac4", "AmpereOne")},
};
/* clang-format on */

static bool lists_model(const char *list, unsigned model)
{
    for (char *end; *list; list = end) {
        unsigned long first = strtoul(list, &end, 16);
        unsigned long last = *end == '-' ? strtoul(end + 1, &end, 16) : first;
        if (model >= first && model <= last)
            return true;
    }
    return false;
}

const struct cpu_model *model_of(const struct identity *identity)
{
    static const struct cpu_model unknown = {0};
    for (size_t i = 0; i < LENGTH(models); i++) {
        const struct cpu_model *row = &models[i];
        if (row->vendor == identity->vendor && row->family == identity->family &&
            identity->stepping >= row->first_stepping && lists_model(row->models, identity->model))
            return row;
    }
    return &unknown;
}
