#include "info/survey.h"

#include "base/sysroot.h"
#include "base/text.h"
#include "common/memory.h"
#include "common/style.h"

#include <stdlib.h>
#include <unistd.h>

enum { NAME_WIDTH = 15, VALUE_COLUMN = 2 + NAME_WIDTH + 1, TEXT_COLUMN = VALUE_COLUMN + 6 };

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

static size_t allowed_cpus(const struct machine *machine)
{
    size_t count = 0;
    for (size_t i = 0; i < machine->cpu_count; i++)
        count += machine->cpus[i].allowed;
    return count;
}

static json_t *source_to_json(const struct survey *survey, const struct feed *feed)
{
    bool available = feed->status == 0;
    return must(json_pack("{s:s, s:s, s:b, s:o, s:o, s:s, s:I}", "name", feed->source->name,
                          "summary", feed->source->summary, "available", available, "reason",
                          json_text(available ? NULL : feed->reason), "remedy",
                          json_text(available ? NULL : feed->remedy), "quality",
                          quality_name(feed->source->quality), "meters",
                          (json_int_t)sampler_meters_from(survey->sampler, feed)));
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
    const struct feed *feed;
    for (size_t i = 0; (feed = sampler_feed(survey->sampler, i)); i++)
        json_array_append_new(sources, source_to_json(survey, feed));

    json_t *cpu = cpu_to_json(survey);
    json_t *topology =
        json_pack("{s:i, s:i, s:i, s:i, s:i, s:i, s:i}", "cpus", (int)machine->cpu_count,
                  "allowed_cpus", (int)allowed_cpus(machine), "cores", (int)machine->core_count,
                  "l3caches", (int)machine->l3cache_count, "dies", (int)machine->die_count,
                  "packages", (int)machine->package_count, "numa_nodes", (int)machine->numa_count);
    return must(json_pack("{s:o, s:o, s:o}", "cpu", cpu, "topology", topology, "sources", sources));
}

static void print_label(FILE *stream, const char *label)
{
    fprintf(stream, "  %-*s ", NAME_WIDTH, label);
}

static void print_count(FILE *stream, size_t count, const char *noun, const char *after)
{
    fprintf(stream, "%zu %s%s%s", count, noun, count == 1 ? "" : "s", after);
}

static void print_turbo(FILE *stream, const struct turbo *turbo)
{
    static const char *const states[] = {
        [TURBO_UNKNOWN] = "unknown", [TURBO_OFF] = "off", [TURBO_ON] = "on"};
    print_label(stream, "turbo");
    fprintf(stream, "%s\n", states[turbo->state]);

    print_label(stream, "turbo table");
    if (turbo->step_count == 0) {
        const struct refusal *refusal = &turbo->refusal;
        char *text = text_new("unknown: %s%s%s", refusal->reason, *refusal->remedy ? "; " : "",
                              refusal->remedy);
        print_wrapped(stream, VALUE_COLUMN, text);
        free(text);
    }
    for (size_t i = 0, indent = 0; i < turbo->step_count; i++) {
        if (!turbo_step_is_last_of_its_clock(turbo, i))
            continue;
        unsigned cores = turbo->steps[i].active_cores;
        fprintf(stream, "%*s%s with %s", (int)indent, "",
                format_amount(turbo->steps[i].mhz, "MHz").text, cores > 1 ? "up to " : "");
        print_count(stream, cores, "core", " active\n");
        indent = VALUE_COLUMN;
    }
}

static void print_machine(FILE *stream, const struct survey *survey)
{
    const struct machine *machine = &survey->machine;
    const char *name = machine_name(machine), *family = machine->model->microarchitecture;
    print_label(stream, "processor");
    print_inert(stream, name ? name : "unknown");
    if (family && family != name)
        fprintf(stream, " (%s)", family);
    fprintf(stream, "%s\n", identity_is_guest(&machine->identity) ? ", in a virtual machine" : "");

    print_label(stream, "base clock");
    if (survey->base.source)
        fprintf(stream, "%s (from %s)\n", format_amount(survey->base.mhz, "MHz").text,
                survey->base.source);
    else
        fputs("unknown\n", stream);
    print_turbo(stream, &survey->turbo);

    print_label(stream, "topology");
    print_count(stream, machine->cpu_count, "CPU", "");
    if (allowed_cpus(machine) < machine->cpu_count)
        fprintf(stream, " (%zu allowed)", allowed_cpus(machine));
    fputs(", ", stream);
    print_count(stream, machine->core_count, "core", ", ");
    print_count(stream, machine->l3cache_count, "L3 cache", ", ");
    print_count(stream, machine->package_count, "package", ", ");
    print_count(stream, machine->numa_count, "NUMA node", "\n");
}

static void print_detail(FILE *stream, const char *label, const char *text)
{
    fprintf(stream, "%*s%s%s%s ", TEXT_COLUMN, "", palette_for(stream)->dim, label,
            palette_for(stream)->reset);
    print_wrapped(stream, TEXT_COLUMN + strlen(label) + 1, text);
}

static void print_source(FILE *stream, const struct survey *survey, const struct feed *feed)
{
    const struct palette *colours = palette_for(stream);
    bool used = sampler_meters_from(survey->sampler, feed) > 0;
    const char *verdict = used ? "yes" : "spare", *colour = used ? colours->good : colours->dim;
    print_label(stream, feed->source->name);
    fprintf(stream, "%s%-5s%s ", feed->status < 0 ? colours->warning : colour,
            feed->status < 0 ? "no" : verdict, colours->reset);
    print_wrapped(stream, TEXT_COLUMN, feed->source->summary);
    if (feed->status < 0)
        print_detail(stream, "why:", feed->reason);
    if (feed->status < 0 && *feed->remedy)
        print_detail(stream, "fix:", feed->remedy);
}

void survey_print(FILE *stream, const struct survey *survey)
{
    const struct palette *colours = palette_for(stream);
    fprintf(stream, "%sMachine%s", colours->bold, colours->reset);
    if (!sysroot_is_live()) {
        fputs(" under ", stream);
        print_inert(stream, sysroot_directory());
    }
    fputc('\n', stream);
    print_machine(stream, survey);

    fprintf(stream, "\n%sSources%s (a spare one is not needed at present)\n", colours->bold,
            colours->reset);
    const struct feed *feed;
    for (size_t i = 0; (feed = sampler_feed(survey->sampler, i)); i++)
        print_source(stream, survey, feed);
}
