#include "machine/turbo.h"

#include "base/number.h"
#include "base/sysroot.h"
#include "base/text.h"
#include "machine/base_clock.h"
#include "machine/cpu_list.h"
#include "machine/msr_table.h"

struct turbo_reader {
    struct turbo *turbo;
    struct msr_file *file;
    double bus_mhz;
    bool has_ended;
};

static unsigned byte_of(uint64_t value, unsigned index)
{
    return (unsigned)bit_field(value, 8 * index + 7, 8 * index);
}

/* Unused places hold 0, or repeat the last count. More cores never run faster, so a step that says
 * they do is no part of the table, and nor is what follows it. */
static void add_step(struct turbo_reader *table, unsigned cores, unsigned ratio)
{
    struct turbo *turbo = table->turbo;
    const struct turbo_step *last = turbo->step_count ? &turbo->steps[turbo->step_count - 1] : NULL;
    struct turbo_step step = {cores, ratio * table->bus_mhz};
    if (ratio == 0 || cores <= (last ? last->active_cores : 0))
        return;
    table->has_ended |= last && step.mhz > last->mhz;
    if (!table->has_ended)
        turbo->steps[turbo->step_count++] = step;
}

/* A byte for each count of cores, running on from one register into the next. */
static void read_list(struct turbo_reader *table, enum turbo_layout layout, bool second)
{
    static const struct {
        uint32_t address;
        unsigned most_cores, mask;
    } lists[] = {
        [TURBO_UP_TO_8] = {MSR_TURBO_RATIO_LIMIT, 8, 0xff},
        [TURBO_UP_TO_15] = {MSR_TURBO_RATIO_LIMIT, 15, 0xff},
        [TURBO_UP_TO_16] = {MSR_TURBO_RATIO_LIMIT, 16, 0x7f}, /* the very last bit is a flag */
        [TURBO_UP_TO_18] = {MSR_TURBO_RATIO_LIMIT, 18, 0xff},
        [TURBO_SILVERMONT] = {MSR_ATOM_TURBO_RATIOS, 4, 0x3f},
    };
    uint32_t address =
        second && layout == TURBO_UP_TO_8 ? MSR_SECONDARY_TURBO_RATIO_LIMIT : lists[layout].address;
    uint64_t ratios = 0;
    for (unsigned i = 0; i < lists[layout].most_cores; i++) {
        if (i % 8 == 0)
            ratios = msr_value(table->file, address + i / 8);
        add_step(table, i + 1, byte_of(ratios, i % 8) & lists[layout].mask);
    }
}

static void read_groups(struct turbo_reader *table)
{
    uint64_t ratios = msr_value(table->file, MSR_TURBO_RATIO_LIMIT);
    uint64_t counts = msr_value(table->file, MSR_TURBO_RATIO_LIMIT1);
    for (unsigned i = 0; i < 8; i++)
        add_step(table, byte_of(counts, i), byte_of(ratios, i));
}

/* A first group; then for each further one, the cores that it adds and how far the ratio falls. */
static void read_differences(struct turbo_reader *table)
{
    uint64_t value = msr_value(table->file, MSR_TURBO_RATIO_LIMIT);
    unsigned cores = byte_of(value, 0) >> 1, ratio = byte_of(value, 1);
    add_step(table, cores, ratio);
    for (unsigned i = 2; i < 8; i++) {
        cores += byte_of(value, i) & 0x1f;
        ratio = (unsigned)rise(byte_of(value, i) >> 5, ratio);
        add_step(table, cores, ratio);
    }
}

static bool is_efficient_core(const struct cpu *cpu)
{
    char list[4096];
    return sysroot_text(list, sizeof list, "/sys/devices/cpu_atom/cpus") == 0 &&
           cpu_list_has(list, cpu->id);
}

static void read_table(struct turbo_reader *table, enum turbo_layout layout, bool second)
{
    if (layout == TURBO_GROUPS)
        read_groups(table);
    else if (layout == TURBO_XEON_PHI)
        read_differences(table);
    else if (layout != TURBO_NONE)
        read_list(table, layout, second);
}

static enum turbo_state state_from_kernel(const struct cpu *cpu)
{
    int64_t value;
    if (sysroot_number(&value, CPU_DIRECTORY "/intel_pstate/no_turbo") == 0)
        return value ? TURBO_OFF : TURBO_ON;
    if (sysroot_number(&value, CPU_DIRECTORY "/cpu%u/cpufreq/boost", cpu->id) == 0 ||
        sysroot_number(&value, CPU_DIRECTORY "/cpufreq/boost") == 0)
        return value ? TURBO_ON : TURBO_OFF;
    return TURBO_UNKNOWN;
}

static enum turbo_state state_from_registers(const struct identity *identity, struct msr_file *file,
                                             bool has_steps)
{
    uint64_t value;
    bool off, capable;
    if (identity->vendor == VENDOR_INTEL && msr_read(file, MSR_MISC_ENABLE, &value) == 0) {
        off = bit_field(value, 38, 38);
        capable = has_steps || identity_has_flag(identity, "ida");
    } else if (identity_has_flag(identity, "cpb") && msr_read(file, MSR_AMD_HWCR, &value) == 0) {
        off = bit_field(value, 25, 25);
        capable = true;
    } else {
        return TURBO_UNKNOWN;
    }
    if (off)
        return TURBO_OFF;
    /* A hypervisor emulates these registers, with the disable bit clear whatever the host does. */
    return capable && !identity_is_guest(identity) ? TURBO_ON : TURBO_UNKNOWN;
}

static struct diagnosis explain_no_steps(const struct machine *machine, struct msr_file *file)
{
    uint32_t address =
        machine->model->turbo == TURBO_SILVERMONT ? MSR_ATOM_TURBO_RATIOS : MSR_TURBO_RATIO_LIMIT;
    uint64_t value;
    int status = msr_read(file, address, &value);
    if (status < 0)
        return msr_explain_read(status, file, address, machine);
    if (identity_is_guest(&machine->identity))
        return (struct diagnosis){"the hypervisor leaves the table empty", MSR_GUEST_REMEDY};
    return (struct diagnosis){"the processor's table is empty", ""};
}

/* NULL where the model has a table that we can read. */
static const char *missing_table_reason(const struct machine *machine)
{
    if (machine->identity.vendor != VENDOR_INTEL)
        return "only Intel's processors publish one";
    if (!machine->model->microarchitecture)
        return "the layout of this model's table is not known";
    return machine->model->turbo == TURBO_NONE ? "this model publishes none" : NULL;
}

struct turbo turbo_table_read(const struct machine *machine, struct msr_file *file, bool second)
{
    struct turbo turbo = {0};
    if (missing_table_reason(machine))
        return turbo;
    struct turbo_reader table = {
        .turbo = &turbo, .file = file, .bus_mhz = bus_clock_mhz(machine, file)};
    if (table.bus_mhz > 0)
        read_table(&table, machine->model->turbo, second);
    if (turbo.step_count == 0)
        turbo.diagnosis = explain_no_steps(machine, file);
    return turbo;
}

struct turbo turbo_of(const struct machine *machine, const struct cpu *cpu)
{
    struct turbo turbo = {0};
    struct msr_file file;
    int status = msr_open(&file, cpu->id);
    if (status < 0) {
        turbo.diagnosis = msr_explain_open(status, cpu->id, machine);
    } else {
        turbo = turbo_table_read(machine, &file, is_efficient_core(cpu));
        turbo.state = state_from_registers(&machine->identity, &file, turbo.step_count > 0);
        msr_close(&file);
    }

    /* Either switch turns it off. */
    enum turbo_state kernels = state_from_kernel(cpu);
    if (turbo.state != TURBO_OFF && kernels != TURBO_UNKNOWN)
        turbo.state = kernels;
    const char *reason = missing_table_reason(machine);
    if (reason) {
        text_copy(turbo.diagnosis.reason, sizeof turbo.diagnosis.reason, reason);
        *turbo.diagnosis.remedy = '\0';
    }
    return turbo;
}

bool turbo_step_is_last_of_its_clock(const struct turbo *turbo, size_t index)
{
    return index + 1 == turbo->step_count || turbo->steps[index + 1].mhz != turbo->steps[index].mhz;
}
