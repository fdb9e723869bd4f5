#include "source/common/msr_files.h"

#include "source/common/sensors.h"

#include <inttypes.h>
#include <stdlib.h>

enum { MAX_REFUSALS = 2 };

int msr_files_open(struct msr_files *files, struct source_context *context)
{
    const struct machine *machine = context->machine;
    *files = (struct msr_files){machine, calloc(machine->cpu_count, sizeof *files->cpus)};
    if (!files->cpus)
        return fail_no_memory();

    /* Most users have no device or no privilege, and need not be refused by every CPU. A container
     * may have the devices of only the CPUs that it is allowed, so those are tried apart. */
    unsigned diagnoses[2] = {0};
    struct diagnosis diagnosis = {0};
    int first_status = 0;
    for (size_t i = 0; i < machine->cpu_count; i++) {
        const struct cpu *cpu = &machine->cpus[i];
        if (!files->first_open && diagnoses[cpu->allowed]++ >= MAX_REFUSALS)
            continue;
        int status = msr_open(&files->cpus[i], cpu->id);
        if (status == 0 && !files->first_open)
            files->first_open = &files->cpus[i];
        if (status < 0 && i == 0) {
            first_status = status;
            diagnosis = msr_explain_open(status, cpu->id, machine);
        }
    }
    if (files->first_open)
        return 0;
    if (!identity_is_x86(&machine->identity))
        first_status = -ENOTSUP;
    return source_unavailable(context, first_status, diagnosis.remedy, "%s", diagnosis.reason);
}

void msr_files_close(struct msr_files *files)
{
    for (size_t i = 0; files->cpus && i < files->machine->cpu_count; i++)
        msr_close(&files->cpus[i]);
    free(files->cpus);
}

static bool shares(const struct msr_files *files, size_t index, size_t leader, enum scope_kind kind)
{
    const struct cpu *a = &files->machine->cpus[index], *b = &files->machine->cpus[leader];
    if (files->cpus[index].route == MSR_CLOSED)
        return false;
    if (kind == SCOPE_CPU || kind == SCOPE_CORE)
        return kind == SCOPE_CPU ? a == b : a->core == b->core;
    return a->package == b->package && (kind == SCOPE_PACKAGE || a->die == b->die);
}

bool msr_files_is_leader(const struct msr_files *files, size_t index, enum scope_kind kind)
{
    for (size_t i = 0; i <= index; i++)
        if (shares(files, i, index, kind))
            return i == index;
    return false;
}

int msr_files_read_shared(struct msr_files *files, size_t leader, enum scope_kind kind,
                          uint32_t address, uint64_t *value)
{
    int status = -ENXIO;
    for (size_t i = leader; status == -ENXIO && i < files->machine->cpu_count; i++)
        if (shares(files, i, leader, kind))
            status = msr_read(&files->cpus[i], address, value);
    return status;
}

int msr_require_advancing(struct source_context *context, struct msr_files *files, uint32_t address)
{
    if (files->first_open->route != MSR_CAPTURE ||
        msr_capture_is_updated(files->first_open, address))
        return 0;
    return source_unavailable(context, -ENOTSUP, SYSROOT_REMEDY,
                              "a capture's counters stand still");
}

int msr_unavailable(struct source_context *context, struct msr_files *files, uint32_t address)
{
    uint64_t value;
    int status = msr_read(files->first_open, address, &value);
    if (status < 0) {
        struct diagnosis diagnosis =
            msr_explain_read(status, files->first_open, address, context->machine);
        return source_unavailable(context, status, diagnosis.remedy, "%s", diagnosis.reason);
    }

    bool guest = identity_is_guest(&context->machine->identity);
    return source_unavailable(
        context, -ENODATA, guest ? MSR_GUEST_REMEDY : "see whether the firmware has turned it off",
        "register 0x%x holds no reading, only 0x%" PRIx64 "%s", address, value,
        guest ? ": the hypervisor makes it up" : "");
}
