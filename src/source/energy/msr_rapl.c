/* Energy from Intel's and AMD's RAPL registers, for where the kernel offers no driver. */
#include "base/array.h"
#include "base/clock.h"
#include "base/number.h"
#include "machine/msr_units.h"
#include "source/common/msr_files.h"
#include "source/energy/energy_counter.h"
#include "source/source.h"

/* A read may have to wake its CPU from a deep sleep, and AMD has a counter for every core. */
#define SLOWEST_READ (100 * MICROSECOND)

struct rapl_register {
    enum msr_vendors maker;
    uint32_t address;
    enum energy_domain domain;
    enum scope_kind scope; /* Intel has a set for each die, and mostly one die in a package */
};

static const struct rapl_register registers[] = {
    {MSR_OF_INTEL, MSR_PKG_ENERGY_STATUS, ENERGY_PACKAGE, SCOPE_DIE},
    {MSR_OF_INTEL, MSR_PP0_ENERGY_STATUS, ENERGY_CORES, SCOPE_DIE},
    {MSR_OF_INTEL, MSR_PP1_ENERGY_STATUS, ENERGY_GPU, SCOPE_PACKAGE},
    {MSR_OF_INTEL, MSR_DRAM_ENERGY_STATUS, ENERGY_DRAM, SCOPE_DIE},
    {MSR_OF_INTEL, MSR_PLATFORM_ENERGY_STATUS, ENERGY_PLATFORM, SCOPE_PACKAGE},
    {MSR_OF_AMD, MSR_AMD_PKG_ENERGY_STATUS, ENERGY_PACKAGE, SCOPE_PACKAGE},
    {MSR_OF_AMD, MSR_AMD_CORE_ENERGY_STATUS, ENERGY_CORES, SCOPE_CORE},
};

struct msr_rapl {
    struct energy_counters counters; /* first, so that it is also the state */
    struct msr_files files;
};

/* A key is a CPU's index and a register's. */
static bool read_ticks(void *state, size_t key, uint64_t *ticks)
{
    struct msr_rapl *self = state;
    const struct rapl_register *which = &registers[key % LENGTH(registers)];
    if (msr_files_read_shared(&self->files, key / LENGTH(registers), which->scope, which->address,
                              ticks) < 0)
        return false;
    *ticks = bit_field(*ticks, 31, 0);
    return true;
}

static int add_register(struct source_context *context, struct msr_rapl *self, size_t number)
{
    const struct machine *machine = context->machine;
    const struct rapl_register *which = &registers[number];
    bool of_core = which->scope == SCOPE_CORE;
    bool of_die = which->scope == SCOPE_DIE && machine->die_count > machine->package_count;
    if (of_core && !core_energy_is_wanted(context))
        return 0;

    for (size_t i = 0; i < machine->cpu_count; i++) {
        if (!msr_files_is_leader(&self->files, i, which->scope))
            continue;
        const struct cpu *cpu = &machine->cpus[i];
        uint64_t units = msr_value(&self->files.cpus[i], rapl_unit_address(machine));
        struct energy_sensor sensor = {
            .domain = which->domain,
            .package = cpu->package,
            .is_part = of_core || of_die,
            .part = {which->scope, (unsigned)(of_core ? cpu->core : cpu->die)},
            .step_uj = 1e6 * rapl_tick_j(machine, units, which->address),
            .modulus = UINT64_C(1) << 32,
            .key = i * LENGTH(registers) + number,
        };
        if (units != 0 && energy_counters_add(&self->counters, sensor) == -ENOMEM)
            return -ENOMEM;
    }
    return 0;
}

static int msr_rapl_open(struct source_context *context, void *state)
{
    struct msr_rapl *self = state;
    const struct machine *machine = context->machine;
    bool intel = machine->identity.vendor == VENDOR_INTEL;
    if (machine->model->rapl == RAPL_NO_REGISTERS)
        return source_unavailable(context, -ENOTSUP, "none is needed",
                                  "this processor has no energy registers");
    uint32_t package_energy = intel ? MSR_PKG_ENERGY_STATUS : MSR_AMD_PKG_ENERGY_STATUS;
    int status;
    if ((status = msr_files_open(&self->files, context)) < 0 ||
        (status = msr_require_advancing(context, &self->files, package_energy)) < 0)
        return status;

    self->counters.read = read_ticks;
    for (size_t i = 0; i < LENGTH(registers); i++)
        if (registers[i].maker == (intel ? MSR_OF_INTEL : MSR_OF_AMD) &&
            (status = add_register(context, self, i)) < 0)
            return status;
    if (self->counters.count > 0) {
        energy_counters_declare(&self->counters, context);
        int64_t round_ns = (int64_t)self->counters.count * SLOWEST_READ;
        if (round_ns > context->shortest_period_ns)
            context->shortest_period_ns = round_ns;
        return 0;
    }

    bool has_units = msr_value(self->files.first_open, rapl_unit_address(machine)) != 0;
    return msr_unavailable(context, &self->files,
                           has_units ? package_energy : rapl_unit_address(machine));
}

static void msr_rapl_close(void *state)
{
    struct msr_rapl *self = state;
    energy_counters_free(&self->counters);
    msr_files_close(&self->files);
}

const struct source msr_rapl_source = {
    .name = "msr-rapl",
    .summary = "energy and power, from the RAPL registers",
    .supplies = ENERGY_METERS,
    .silence = ENERGY_SILENCE,
    .shortest_period_ns = MILLISECOND,
    .state_size = sizeof(struct msr_rapl),
    .open = msr_rapl_open,
    .sample = energy_counters_sample,
    .close = msr_rapl_close,
};
