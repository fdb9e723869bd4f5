#include "source/common/sensors.h"

#include "base/text.h"

int sensor_missing(struct source_context *context, const char *sensor, const char *place,
                   const char *remedy)
{
    if (identity_is_guest(&context->machine->identity))
        return source_unavailable(context, -ENOENT,
                                  "use a bare-metal instance, or measure on the host",
                                  "this virtual machine has no %s", sensor);
    return source_unavailable(context, -ENOENT, remedy, "the kernel lists no %s in %s", sensor,
                              place);
}

void sensor_failed(struct source_context *context, int status, const char *remedy)
{
    if (status == -ENOMEM)
        context->catalog->status = status;
    if (context->status < 0)
        return;
    context->status = status;
    text_copy(context->reason, sizeof context->reason, error_text());
    source_set_remedy(context, remedy);
}

int sensor_outcome(const struct source_context *context, bool any)
{
    return any || context->status == 0 ? 0 : fail(context->status, "%s", context->reason);
}

static int package_id_of(const struct cpu *cpu)
{
    return cpu->package_id < 0 ? cpu->package : cpu->package_id;
}

int package_with_id(const struct machine *machine, int id)
{
    for (size_t i = 0; i < machine->cpu_count; i++)
        if (package_id_of(&machine->cpus[i]) == id)
            return machine->cpus[i].package;
    int known = (int)machine->package_count;
    return id < known ? known + id : id;
}

static int64_t rank_of(const struct cpu *cpu, bool by_die)
{
    return (int64_t)package_id_of(cpu) << 32 | (by_die ? cpu->die : 0);
}

const struct cpu *cpu_of_device(const struct machine *machine, size_t index, size_t count)
{
    bool by_die = count == machine->die_count;
    if (!by_die && count % machine->package_count != 0)
        return NULL;

    size_t place = by_die ? index : index * machine->package_count / count;
    const struct cpu *found = NULL;
    for (size_t step = 0; step <= place; step++) {
        int64_t passed = found ? rank_of(found, by_die) : -1;
        found = NULL;
        for (const struct cpu *cpu = machine->cpus; cpu < machine->cpus + machine->cpu_count; cpu++)
            if (rank_of(cpu, by_die) > passed &&
                (!found || rank_of(cpu, by_die) < rank_of(found, by_die)))
                found = cpu;
    }
    return found;
}
