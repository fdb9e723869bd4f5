#include "machine/events.h"

#include "base/array.h"
#include "base/text.h"

#include <linux/perf_event.h>

#define HARDWARE(event) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##event
#define SOFTWARE(event) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##event
#define CACHE(cache, operation, result)                                                            \
    PERF_TYPE_HW_CACHE, PERF_COUNT_HW_CACHE_##cache | PERF_COUNT_HW_CACHE_OP_##operation << 8 |    \
                            PERF_COUNT_HW_CACHE_RESULT_##result << 16

static const struct {
    const char *meter, *names;
    uint32_t type;
    uint64_t config;
} generic_events[] = {
    {"cycles", "cpu-cycles", HARDWARE(CPU_CYCLES)},
    {"instructions", "", HARDWARE(INSTRUCTIONS)},
    {"cache_references", "cache-references", HARDWARE(CACHE_REFERENCES)},
    {"cache_misses", "cache-misses", HARDWARE(CACHE_MISSES)},
    {"branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS)},
    {"branch_misses", "branch-misses", HARDWARE(BRANCH_MISSES)},
    {"bus_cycles", "bus-cycles", HARDWARE(BUS_CYCLES)},
    {"ref_cycles", "ref-cycles", HARDWARE(REF_CPU_CYCLES)},
    {"stalled_cycles_frontend", "stalled-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND)},
    {"stalled_cycles_backend", "stalled-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND)},
    {"cpu_clock_ns", "cpu-clock", SOFTWARE(CPU_CLOCK)},
    {"task_clock_ns", "task-clock", SOFTWARE(TASK_CLOCK)},
    {"page_faults", "page-faults faults", SOFTWARE(PAGE_FAULTS)},
    {"minor_faults", "minor-faults", SOFTWARE(PAGE_FAULTS_MIN)},
    {"major_faults", "major-faults", SOFTWARE(PAGE_FAULTS_MAJ)},
    {"context_switches", "context-switches cs", SOFTWARE(CONTEXT_SWITCHES)},
    {"cpu_migrations", "cpu-migrations migrations", SOFTWARE(CPU_MIGRATIONS)},
    {"alignment_faults", "alignment-faults", SOFTWARE(ALIGNMENT_FAULTS)},
    {"emulation_faults", "emulation-faults", SOFTWARE(EMULATION_FAULTS)},
    {"l1_dcache_loads", "L1-dcache-loads", CACHE(L1D, READ, ACCESS)},
    {"l1_dcache_load_misses", "L1-dcache-load-misses", CACHE(L1D, READ, MISS)},
    {"l1_dcache_stores", "L1-dcache-stores", CACHE(L1D, WRITE, ACCESS)},
    {"l1_icache_load_misses", "L1-icache-load-misses", CACHE(L1I, READ, MISS)},
    {"llc_loads", "LLC-loads", CACHE(LL, READ, ACCESS)},
    {"llc_load_misses", "LLC-load-misses", CACHE(LL, READ, MISS)},
    {"llc_stores", "LLC-stores", CACHE(LL, WRITE, ACCESS)},
    {"llc_store_misses", "LLC-store-misses", CACHE(LL, WRITE, MISS)},
    {"dtlb_loads", "dTLB-loads", CACHE(DTLB, READ, ACCESS)},
    {"dtlb_load_misses", "dTLB-load-misses", CACHE(DTLB, READ, MISS)},
    {"itlb_load_misses", "iTLB-load-misses", CACHE(ITLB, READ, MISS)},
};

const char *generic_event(const char *name, struct event_code *code)
{
    for (size_t i = 0; i < LENGTH(generic_events); i++) {
        if (has_word(generic_events[i].meter, name) || has_word(generic_events[i].names, name)) {
            *code = (struct event_code){generic_events[i].type, {generic_events[i].config}};
            return generic_events[i].meter;
        }
    }
    return NULL;
}

/* Raw codes, the unit mask above the event number. Masks of equal weight share a counter, and a
 * fused multiply-add already counts twice. */
static const struct {
    uint64_t config;
    double weight;
} flop_terms[][EVENT_MAX_PARTS] = {
    [FLOPS_SANDY_BRIDGE] = {{0xa010, 1}, {0x1010, 2}, {0x4010, 4}, {0x0211, 4}, {0x0111, 8}},
    [FLOPS_INTEL_256] = {{0x03c7, 1}, {0x04c7, 2}, {0x18c7, 4}, {0x20c7, 8}},
    [FLOPS_INTEL_512] = {{0x03c7, 1}, {0x04c7, 2}, {0x18c7, 4}, {0x60c7, 8}, {0x80c7, 16}},
    [FLOPS_ZEN] = {{0x0f03, 1}},
    [FLOPS_ZEN_WIDE] = {{0xff03, 1}},
    [FLOPS_ZEN4] = {{0x1f03, 1}},
    [FLOPS_ARM_128] = {{0x80c1, 1}, {0x80c0, 1}},
    [FLOPS_ARM_256] = {{0x80c1, 1}, {0x80c0, 2}},
};

int flops_event(struct event *event, const struct machine *machine)
{
    /* A raw code of the sysroot's model would count something else on the real processor. */
    enum flop_events kind = sysroot_is_live() ? machine->model->flops : FLOPS_NONE;
    if (kind == FLOPS_NONE)
        return fail(-ENOTSUP, "no event is known that counts flops on this processor");

    for (size_t i = 0; i < EVENT_MAX_PARTS && flop_terms[kind][i].weight > 0; i++)
        event->parts[event->part_count++] = (struct event_part){
            .code = {PERF_TYPE_RAW, {flop_terms[kind][i].config}},
            .weight = flop_terms[kind][i].weight,
            .takes_two_counters = kind == FLOPS_ZEN || kind == FLOPS_ZEN_WIDE || kind == FLOPS_ZEN4,
        };
    return 0;
}
