#include "info/machine_info.h"

#include "base/sysroot.h"
#include "output/format.h"
#include "output/notice.h"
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

static size_t allowed_cpus(const struct machine *machine)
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

enum { NAME_WIDTH = 15, VALUE_COLUMN = 2 + NAME_WIDTH + 1 };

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
        const struct diagnosis *diagnosis = &turbo->diagnosis;
        char *text = text_new("unknown: %s%s%s", diagnosis->reason, *diagnosis->remedy ? "; " : "",
                              diagnosis->remedy);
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

static void print_machine(FILE *stream, const struct machine_info *info)
{
    const struct machine *machine = &info->machine;
    const char *name = machine_name(machine), *family = machine->model->microarchitecture;
    print_label(stream, "processor");
    print_sanitized(stream, name ? name : "unknown");
    if (family && family != name)
        fprintf(stream, " (%s)", family);
    fprintf(stream, "%s\n", identity_is_guest(&machine->identity) ? ", in a virtual machine" : "");

    print_label(stream, "base clock");
    if (info->base.source)
        fprintf(stream, "%s (from %s)\n", format_amount(info->base.mhz, "MHz").text,
                info->base.source);
    else
        fputs("unknown\n", stream);
    print_turbo(stream, &info->turbo);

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

static void print_available_sources(FILE *stream, const struct machine_info *info)
{
    const struct palette *colours = palette_for(stream);
    const struct source_context *context;
    fprintf(stream, "\n%sAvailable sources%s\n", colours->bold, colours->reset);
    for (size_t i = 0; (context = sampler_source(info->sampler, i)); i++) {
        if (context->status < 0)
            continue;
        bool is_used = sampler_meters_from(info->sampler, context) > 0;
        char *text = text_new("%s%s", context->source->summary, is_used ? "" : " (not needed now)");
        fprintf(stream, "  %s%-*s%s ", is_used ? colours->good : colours->dim, NAME_WIDTH,
                context->source->name, colours->reset);
        print_wrapped(stream, VALUE_COLUMN, text);
        free(text);
    }
}

static bool has_same_remedy(const struct source_context *context,
                            const struct source_context *other)
{
    return context->status < 0 && strcmp(context->remedy, other->remedy) == 0;
}

/* Prints all sources that share the remedy of `first`, unless an earlier source has printed
 * them. */
static void print_remedy(FILE *stream, const struct machine_info *info,
                         const struct source_context *first)
{
    const struct source_context *context;
    size_t i = 0;
    while ((context = sampler_source(info->sampler, i)) != first &&
           !has_same_remedy(context, first))
        i++;
    if (context != first)
        return;

    for (; (context = sampler_source(info->sampler, i)); i++) {
        if (has_same_remedy(context, first)) {
            print_label(stream, context->source->name);
            print_wrapped(stream, VALUE_COLUMN, context->reason);
        }
    }
    if (*first->remedy)
        print_paragraph(stream, VALUE_COLUMN, palette_for(stream)->warning, "fix:", first->remedy);
}

void machine_info_print(FILE *stream, const struct machine_info *info)
{
    const struct palette *colours = palette_for(stream);
    fprintf(stream, "%sMachine%s", colours->bold, colours->reset);
    if (!sysroot_is_live()) {
        fputs(" under ", stream);
        print_sanitized(stream, sysroot_directory());
    }
    fputc('\n', stream);
    print_machine(stream, info);

    print_available_sources(stream, info);

    const struct source_context *context;
    fprintf(stream, "\n%sUnavailable sources%s\n", colours->bold, colours->reset);
    for (size_t i = 0; (context = sampler_source(info->sampler, i)); i++)
        if (context->status < 0)
            print_remedy(stream, info, context);
}
