#include "info/machine_info.h"

#include "base/sysroot.h"
#include "base/text.h"
#include "info/capabilities.h"
#include "output/format.h"
#include "output/notice.h"
#include "output/table.h"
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

static json_t *source_to_json(const struct machine_info *info, const struct source_context *context)
{
    bool available = context->status == 0;
    return must(json_pack("{s:s, s:s, s:b, s:o, s:o, s:s, s:I}", "name", context->source->name,
                          "summary", context->source->summary, "available", available, "reason",
                          json_text(available ? NULL : context->reason), "remedy",
                          json_text(available ? NULL : remedy_for_source(context)), "quality",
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
    json_t *topology = json_pack(
        "{s:i, s:i, s:i, s:i, s:i, s:i, s:i}", "cpus", (int)machine->cpu_count, "allowed_cpus",
        (int)machine_allowed_cpus(machine), "cores", (int)machine->core_count, "l3caches",
        (int)machine->l3cache_count, "dies", (int)machine->die_count, "packages",
        (int)machine->package_count, "numa_nodes", (int)machine->numa_count);
    return must(json_pack("{s:o, s:o, s:o}", "cpu", cpu, "topology", topology, "sources", sources));
}

enum { NAME_WIDTH = 17, VALUE_COLUMN = 2 + NAME_WIDTH + 2 };

static const struct table_column columns[] = {{.min_width = NAME_WIDTH}, {NULL, ALIGN_WRAP}};

/* Takes ownership of the text. */
static void print_row(FILE *stream, const char *style, const char *label, char *text)
{
    struct text_table table = STREAMED_TABLE(stream, 2, columns);
    table_add_cell(&table, style, "%s", label);
    TABLE_ADD_ROW(&table, text);
    free(text);
}

/* The arguments for "%zu noun%s". */
#define COUNTED(count) (size_t)(count), (count) == 1 ? "" : "s"

static void print_turbo(FILE *stream, const struct turbo *turbo)
{
    static const char *const states[] = {
        [TURBO_UNKNOWN] = "unknown", [TURBO_OFF] = "off", [TURBO_ON] = "on"};
    print_row(stream, NULL, "turbo", text_new("%s", states[turbo->state]));

    const char *label = "turbo table", *remedy = turbo->diagnosis.remedy;
    if (turbo->step_count == 0)
        print_row(
            stream, NULL, label,
            text_new("unknown: %s%s%s", turbo->diagnosis.reason, *remedy ? "; " : "", remedy));
    for (size_t i = 0; i < turbo->step_count; i++) {
        if (!turbo_step_is_last_of_its_clock(turbo, i))
            continue;
        unsigned cores = turbo->steps[i].active_cores;
        print_row(stream, NULL, label,
                  text_new("%s with %s%zu core%s active",
                           format_value(turbo->steps[i].mhz, "MHz").text, cores > 1 ? "up to " : "",
                           COUNTED(cores)));
        label = "";
    }
}

static void print_machine(FILE *stream, const struct machine_info *info)
{
    const struct machine *machine = &info->machine;
    const char *name = machine_name(machine), *family = machine->model->microarchitecture;
    const char *guest = identity_is_guest(&machine->identity) ? ", in a virtual machine" : "";
    print_row(stream, NULL, "processor",
              family && family != name ? text_new("%s (%s)%s", name, family, guest)
                                       : text_new("%s%s", name ? name : "unknown", guest));
    print_row(stream, NULL, "base clock",
              info->base.source ? text_new("%s (from %s)", format_value(info->base.mhz, "MHz").text,
                                           info->base.source)
                                : text_new("unknown"));
    print_turbo(stream, &info->turbo);

    char allowed[40] = "";
    if (machine_allowed_cpus(machine) < machine->cpu_count)
        text_format(allowed, sizeof allowed, " (%zu allowed)", machine_allowed_cpus(machine));
    print_row(stream, NULL, "topology",
              text_new("%zu CPU%s%s, %zu core%s, %zu L3 cache%s, %zu package%s, %zu NUMA node%s",
                       COUNTED(machine->cpu_count), allowed, COUNTED(machine->core_count),
                       COUNTED(machine->l3cache_count), COUNTED(machine->package_count),
                       COUNTED(machine->numa_count)));
}

static void print_fix(FILE *stream, const char *remedy)
{
    if (*remedy && !starts_with(remedy, "none is needed"))
        print_paragraph(stream, VALUE_COLUMN, SGR_WARNING, "fix:", remedy);
}

static bool lacks_with_remedy(const struct capability *capability, const char *remedy)
{
    return !capability->is_available && strcmp(capability->remedy, remedy) == 0;
}

/* Prints those that share the remedy of the one at `first`, unless an earlier one has it. */
static void print_lacking(FILE *stream, const struct sampler *sampler, size_t first,
                          const char *remedy)
{
    struct capability capability;
    for (size_t i = 0; capability_at(sampler, i, &capability); i++) {
        if (!lacks_with_remedy(&capability, remedy))
            continue;
        if (i < first)
            return;
        print_row(stream, NULL, capability.quantity, text_new("%s", capability.text));
    }
    print_fix(stream, remedy);
}

static void print_capabilities(FILE *stream, const struct sampler *sampler)
{
    struct capability capability;
    bool lacks_any = false;
    print_styled(stream, SGR_BOLD, "Can be measured here\n");
    for (size_t i = 0; capability_at(sampler, i, &capability); i++) {
        lacks_any |= !capability.is_available;
        if (capability.is_available)
            print_row(stream, SGR_GOOD, capability.quantity, text_new("%s", capability.text));
    }
    if (lacks_any)
        print_styled(stream, SGR_BOLD, "\nCannot be measured here\n");
    for (size_t i = 0; capability_at(sampler, i, &capability); i++)
        if (!capability.is_available)
            print_lacking(stream, sampler, i, capability.remedy);
}

static void print_available_sources(FILE *stream, const struct machine_info *info)
{
    const struct source_context *context;
    print_styled(stream, SGR_BOLD, "\nAvailable sources\n");
    for (size_t i = 0; (context = sampler_source(info->sampler, i)); i++) {
        bool is_used = sampler_meters_from(info->sampler, context) > 0;
        if (context->status == 0)
            print_row(
                stream, is_used ? SGR_GOOD : SGR_DIM, context->source->name,
                text_new("%s%s", context->source->summary, is_used ? "" : " (not needed now)"));
    }
}

static bool has_same_remedy(const struct source_context *context,
                            const struct source_context *other)
{
    return context->status < 0 && strcmp(remedy_for_source(context), remedy_for_source(other)) == 0;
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

    for (; (context = sampler_source(info->sampler, i)); i++)
        if (has_same_remedy(context, first))
            print_row(stream, NULL, context->source->name, text_new("%s", context->reason));
    print_fix(stream, remedy_for_source(first));
}

void machine_info_print(FILE *stream, const struct machine_info *info)
{
    print_capabilities(stream, info->sampler);
    print_styled(stream, SGR_BOLD, "\nMachine");
    if (!sysroot_is_live())
        print_styled(stream, NULL, " under %s", sysroot_directory());
    fputc('\n', stream);
    print_machine(stream, info);
}

void machine_info_print_sources(FILE *stream, const struct machine_info *info)
{
    print_available_sources(stream, info);

    const struct source_context *context;
    print_styled(stream, SGR_BOLD, "\nUnavailable sources\n");
    for (size_t i = 0; (context = sampler_source(info->sampler, i)); i++)
        if (context->status < 0)
            print_remedy(stream, info, context);
}
