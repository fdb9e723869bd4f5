/* What Prony knows about each family of processors. An unknown one loses only detail. */
#pragma once

#include "machine/identity.h"

enum flop_events {
    FLOPS_NONE,
    FLOPS_SANDY_BRIDGE, /* FP_COMP_OPS_EXE and SIMD_FP_256 */
    FLOPS_INTEL_256,    /* FP_ARITH_INST_RETIRED, up to 256 bits */
    FLOPS_INTEL_512,
    FLOPS_ZEN,      /* RETIRED_SSE_AVX_FLOPS, with four mask bits */
    FLOPS_ZEN_WIDE, /* the same with all eight */
    FLOPS_ZEN4,     /* with bfloat16 too */
    FLOPS_ARM_128,  /* FP_FIXED_OPS_SPEC and FP_SCALE_OPS_SPEC, with 128-bit SVE */
    FLOPS_ARM_256,
};

/* How registers 0x1AD to 0x1AF hold the turbo ratios. */
enum turbo_layout {
    TURBO_UP_TO_8,
    TURBO_UP_TO_15,
    TURBO_UP_TO_16,
    TURBO_UP_TO_18,
    TURBO_GROUPS,
    TURBO_SILVERMONT,
    TURBO_XEON_PHI,
    TURBO_NONE,
};

/* How AMD's P-state registers hold a clock. */
enum pstate_format { PSTATE_UNKNOWN, PSTATE_K10, PSTATE_ZEN, PSTATE_ZEN5 };

enum bus_clock { BUS_100_MHZ, BUS_133_MHZ, BUS_SILVERMONT, BUS_AIRMONT };

/* Departures from the energy unit register, which matter only to raw register reads. */
enum rapl_units {
    RAPL_PLAIN,
    RAPL_FIXED_DRAM,  /* DRAM ticks are 2^-16 J */
    RAPL_JOULE_PSYS,  /* platform ticks are 1 J */
    RAPL_MICROJOULES, /* the exponent multiplies, and counts microjoules */
    RAPL_NO_REGISTERS,
};

/* Processors whose memory controllers, L3 and links take the same events. Each is one bit, so that
 * a row of uncore_events.c can name several. */
enum uncore_design {
    UNCORE_NEHALEM = 1 << 0,
    UNCORE_NEHALEM_EX = 1 << 1,
    UNCORE_SANDY_BRIDGE = 1 << 2, /* clients, up to Comet Lake */
    UNCORE_TIGER_LAKE = 1 << 3,
    UNCORE_SANDY_BRIDGE_EP = 1 << 4,
    UNCORE_IVY_BRIDGE_EP = 1 << 5, /* up to Broadwell */
    UNCORE_XEON_PHI = 1 << 6,
    UNCORE_SKYLAKE_SP = 1 << 7,
    UNCORE_ICE_LAKE_SP = 1 << 8,
    UNCORE_SAPPHIRE_RAPIDS = 1 << 9,
    UNCORE_GRANITE_RAPIDS = 1 << 10,
    UNCORE_K10 = 1 << 11,
    UNCORE_BULLDOZER = 1 << 12,
    UNCORE_ZEN_2_CHANNELS = 1 << 13, /* up to Zen 3; channels for each data fabric */
    UNCORE_ZEN_8_CHANNELS = 1 << 14,
    UNCORE_ZEN4 = 1 << 15,
    UNCORE_ZEN5 = 1 << 16,
};

struct cpu_model {
    enum vendor vendor;
    unsigned family;
    const char *models; /* hexadecimal numbers and ranges, as in "3c 45-46" */
    unsigned first_stepping;

    const char *microarchitecture;
    unsigned integer_alus; /* of each core; zero where unknown, or where cores differ */
    enum flop_events flops;
    enum turbo_layout turbo;
    enum bus_clock bus;
    enum pstate_format pstate;
    enum rapl_units rapl;
    enum uncore_design uncore; /* 0 leaves only the events that the kernel names */
};

/* Never NULL: an unknown processor gets a row with no microarchitecture. */
const struct cpu_model *model_of(const struct identity *identity);
