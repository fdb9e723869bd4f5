#include "load/perf_mapping.h"

#include "base/sysroot.h"
#include "base/text.h"
#include "prony/load.h"

enum { FIRST_ZEN_FAMILY = 0x17 };

/* Only user space is counted: that needs no privilege, and a replay can reproduce it exactly. */
static const struct perf_mapping generic[PRONY_MAX_EVENTS] = {
    [PRONY_INSTRUCTIONS] = {"instructions:u"},
    [PRONY_FLOPS] = {"flops:u"},
    [PRONY_BRANCH_MISSES] = {"branch-misses:u"},
    [PRONY_L2_HITS] = {"L1-dcache-load-misses:u", "LLC-loads:u"},
    [PRONY_L3_HITS] = {"LLC-loads:u", "LLC-load-misses:u"},
    [PRONY_L3_MISSES] = {"LLC-load-misses:u"},
};

/* The kernel has no generic LLC events for Zen. These are its demand fills by their source: the
 * core's L2, its own complex, and near or far DRAM. */
static const struct perf_mapping zen[PRONY_MAX_EVENTS] = {
    [PRONY_L2_HITS] = {"r0143:u"},
    [PRONY_L3_HITS] = {"r0243:u"},
    [PRONY_L3_MISSES] = {"r4843:u"},
};

struct perf_mapping perf_mapping_for(size_t event, const struct machine *machine)
{
    const struct identity *identity = &machine->identity;
    bool is_zen = (identity->vendor == VENDOR_AMD || identity->vendor == VENDOR_HYGON) &&
                  identity->family >= FIRST_ZEN_FAMILY;
    struct perf_mapping mapping = is_zen && *zen[event].plus ? zen[event] : generic[event];

    int64_t id;
    if (event == PRONY_SYSCALLS &&
        sysroot_number(&id, "/sys/kernel/tracing/events/raw_syscalls/sys_enter/id") == 0)
        text_format(mapping.plus, sizeof mapping.plus, "tracepoint/config=%d,name=syscalls/",
                    (int)id);
    return mapping;
}
