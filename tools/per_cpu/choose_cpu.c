#include "per_cpu/choose_cpu.h"

#include "base/number.h"
#include "base/sysroot.h"
#include "machine/cpu_list.h"

int choose_cpu(const struct machine *machine, const char *number, const struct cpu **cpu)
{
    *cpu = &machine->cpus[0];
    if (!number) {
        for (size_t i = machine->cpu_count; i-- > 0;)
            if (machine->cpus[i].allowed)
                *cpu = &machine->cpus[i];
        return 0;
    }

    uint64_t id;
    if (!parse_u64(number, &id))
        return fail(-EINVAL, "'%s' is not a CPU's number", number);
    if (id < MAX_CPUS && (*cpu = machine_cpu(machine, (unsigned)id)))
        return 0;
    if (id < MAX_CPUS && sysroot_exists(CPU_DIRECTORY "/cpu%u", (unsigned)id))
        return fail(-ENXIO, "CPU %s is offline", number);
    return fail(-ENXIO, "there is no CPU %s: the last is %u", number,
                machine->cpus[machine->cpu_count - 1].id);
}
