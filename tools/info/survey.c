#include "info/survey.h"

#include "util/alloc.h"

#include <stdlib.h>
#include <unistd.h>

int survey_open(struct survey *survey)
{
    *survey = (struct survey){0};
    /* We stand in for a command, to learn whether one could be counted. */
    struct sampler_options options = {
        .interval_ns = DEFAULT_INTERVAL,
        .sources = {.subject = SUBJECT_COMMAND, .pid = getpid()},
    };
    int status = machine_open(&survey->machine);
    if (status < 0 || (status = sampler_open(&survey->machine, &options, &survey->sampler)) < 0) {
        survey_close(survey);
        return status;
    }
    survey->base = base_clock_of(&survey->machine, &survey->machine.cpus[0]);
    survey->turbo = turbo_of(&survey->machine, &survey->machine.cpus[0]);
    return 0;
}

void survey_close(struct survey *survey)
{
    sampler_close(survey->sampler);
    machine_close(&survey->machine);
}

size_t allowed_cpus(const struct machine *machine)
{
    size_t count = 0;
    for (size_t i = 0; i < machine->cpu_count; i++)
        count += machine->cpus[i].allowed;
    return count;
}

static json_t *source_to_json(const struct survey *survey, const struct source_context *context)
{
    bool available = context->status == 0;
    return must(json_pack("{s:s, s:s, s:b, s:o, s:o, s:s, s:I}", "name", context->source->name,
                          "summary", context->source->summary, "available", available, "reason",
                          json_text(available ? NULL : context->reason), "remedy",
                          json_text(available ? NULL : context->remedy), "quality",
                          quality_name(context->source->quality), "meters",
                          (json_int_t)sampler_meters_from(survey->sampler, context)));
}

static json_t *cpu_to_json(const struct survey *survey)
{
    const struct machine *machine = &survey->machine;
    const struct turbo *turbo = &survey->turbo;
    json_t *steps = must(json_array());
    for (const struct turbo_step *step = turbo->steps; step < turbo->steps + turbo->step_count;
         step++)
        json_array_append_new(steps,
                              json_pack("{s:i, s:o}", "active_cores", (int)step->active_cores,
                                        "mhz", json_quantity(step->mhz)));
    json_t *enabled =
        turbo->state == TURBO_UNKNOWN ? json_null() : json_boolean(turbo->state == TURBO_ON);
    return json_pack("{s:o, s:o, s:o, s:s?, s:o, s:o, s:b}", "model_name",
                     json_text(machine_name(machine)), "microarchitecture",
                     json_text(machine->model->microarchitecture), "base_mhz",
                     json_quantity(survey->base.source ? survey->base.mhz : NAN), "base_source",
                     survey->base.source, "turbo_enabled", enabled, "turbo", steps, "virtual",
                     identity_is_guest(&machine->identity));
}

json_t *survey_to_json(const struct survey *survey)
{
    const struct machine *machine = &survey->machine;
    json_t *sources = must(json_array());
    const struct source_context *context;
    for (size_t i = 0; (context = sampler_source(survey->sampler, i)); i++)
        json_array_append_new(sources, source_to_json(survey, context));

    json_t *cpu = cpu_to_json(survey);
    json_t *topology =
        json_pack("{s:i, s:i, s:i, s:i, s:i, s:i, s:i}", "cpus", (int)machine->cpu_count,
                  "allowed_cpus", (int)allowed_cpus(machine), "cores", (int)machine->core_count,
                  "l3caches", (int)machine->l3cache_count, "dies", (int)machine->die_count,
                  "packages", (int)machine->package_count, "numa_nodes", (int)machine->numa_count);
    return must(json_pack("{s:o, s:o, s:o}", "cpu", cpu, "topology", topology, "sources", sources));
}
