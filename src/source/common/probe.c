#include "source/common/probe.h"

bool probe_can_supply(struct source_context *context, const struct cpu *cpu, const char *quantity)
{
    if (!meter_is_wanted(context, SCOPE(CPU, cpu->id), quantity))
        return false;
    if (!cpu->allowed)
        declare_absent(context, SCOPE(CPU, cpu->id), quantity,
                       "it can only be probed, and we may not run there; widen the affinity or "
                       "the cpuset");
    return cpu->allowed;
}
