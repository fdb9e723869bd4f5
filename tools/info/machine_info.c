#include "info/machine_info.h"

#include "util/alloc.h"

#include <stdlib.h>
#include <unistd.h>

int machine_info_open(struct machine_info *info)
{
    *info = (struct machine_info){0};
    /* Use this process as the command, to find out whether one could be counted. */
    struct sampler_options options = {
        .interval_ns = DEFAULT_INTERVAL,
        .sources = {.subject = SUBJECT_COMMAND, .pid = getpid()},
    };
    int status = machine_open(&info->machine);
    if (status < 0 || (status = sampler_open(&info->machine, &options, &info->sampler)) < 0) {
        machine_info_close(info);
        return status;
    }
    info->base = base_clock_of(&info->machine, &info->machine.cpus[0]);
    info->turbo = turbo_of(&info->machine, &info->machine.cpus[0]);
    return 0;
}

void machine_info_close(struct machine_info *info)
{
    sampler_close(info->sampler);
    machine_close(&info->machine);
}

size_t allowed_cpus(const struct machine *machine)
{
    size_t count = 0;
    for (size_t i = 0; i < machine->cpu_count; i++)
        count += machine->cpus[i].allowed;
    return count;
}

static json_t *source_to_json(const struct machine_info *info, const struct source_context *context)
{
    bool available = context->status == 0;
    return must(json_pack("{s:s, s:s, s:b, s:o, s:o, s:s, s:I}", "name", context->source->name,
                          "summary", context->source->summary, "available", available, "reason",
                          json_text(available ? NULL : context->reason), "remedy",
                          json_text(available ? NULL : context->remedy), "quality",
                          quality_name(context->source->quality), "meters",
                          (json_int_t)sampler_meters_from(info->sampler, context)));
}

static json_t *cpu_to_json(const struct machine_info *info)
{
    const struct machine *machine = &info->machine;
    const struct turbo *turbo = &info->turbo;
    json_t *steps = must(json_array());
    for (const struct turbo_step *step = turbo->steps; step < turbo->steps + turbo->step_count;
         step++)
        json_array_append_new(steps,
                              json_pack("{s:i, s:o}", "active_cores", (int)step->active_cores,
                                        "mhz", json_quantity(step->mhz)));
    json_t *enabled =
        turbo->state == TURBO_UNKNOWN ? json_null() : json_boolean(turbo->state == TURBO_ON);
    return json_pack(
        "{s:o, s:o, s:o, s:s?, s:o, s:o, s:b}", "model_name", json_text(machine_name(machine)),
        "microarchitecture", json_text(machine->model->microarchitecture), "base_mhz",
        json_quantity(info->base.source ? info->base.mhz : NAN), "base_source", info->base.source,
        "turbo_enabled", enabled, "turbo", steps, "virtual", identity_is_guest(&machine->identity));
}

json_t *machine_info_to_json(const struct machine_info *info)
{
    const struct machine *machine = &info->machine;
    json_t *sources = must(json_array());
    const struct source_context *context;
    for (size_t i = 0; (context = sampler_source(info->sampler, i)); i++)
        json_array_append_new(sources, source_to_json(info, context));

    json_t *cpu = cpu_to_json(info);
    json_t *topology =
        json_pack("{s:i, s:i, s:i, s:i, s:i, s:i, s:i}", "cpus", (int)machine->cpu_count,
                  "allowed_cpus", (int)allowed_cpus(machine), "cores", (int)machine->core_count,
                  "l3caches", (int)machine->l3cache_count, "dies", (int)machine->die_count,
                  "packages", (int)machine->package_count, "numa_nodes", (int)machine->numa_count);
    return must(json_pack("{s:o, s:o, s:o}", "cpu", cpu, "topology", topology, "sources", sources));
}
