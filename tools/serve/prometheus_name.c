#include "serve/prometheus_name.h"

#include "base/array.h"
#include "base/text.h"
#include "board/naming.h"

#include <ctype.h>

struct base_unit {
    const char *ours, *suffix;
    double factor;
};

/* NULL for a unit that only an application knows. */
static const struct base_unit *base_unit_of(const char *unit)
{
    static const struct base_unit units[] = {
        {"", "", 1},          {"MHz", "_hertz", 1e6},   {"%", "_ratio", 0.01},
        {"C", "_celsius", 1}, {"J", "_joules", 1},      {"W", "_watts", 1},
        {"s", "_seconds", 1}, {"ns", "_seconds", 1e-9}, {"B", "_bytes", 1},
    };
    for (size_t i = 0; i < LENGTH(units); i++)
        if (strcmp(unit, units[i].ours) == 0)
            return &units[i];
    return NULL;
}

static const char *help_text_of(const char *quantity)
{
    static const char *const help_texts[][2] = {
        {"busy_s", "CPU time spent busy"},
        {"busy_pct", "CPU utilisation"},
        {"steal_s", "CPU time stolen by the hypervisor"},
        {"steal_pct", "Share of CPU time stolen by the hypervisor"},
        {"online_s", "Time online, busy or not"},
        {"clock_mhz", "Actual clock frequency while busy"},
        {"clock_cycles", "Cycles executed; divide by the clock time for the mean frequency"},
        {"clock_time_s", "Time over which the clock cycles were counted"},
        {"temp_c", "Temperature; for the system, that of the hottest sensor"},
        {"energy_j", "Energy used; for the system, that of all packages and their DRAM"},
        {"power_w", "Power; for the system, that of all packages and their DRAM"},
        {"dram_energy_j", "Energy used by memory"},
        {"dram_power_w", "Power of memory"},
        {"platform_energy_j", "Energy used by the whole platform, packages included"},
        {"platform_power_w", "Power of the whole platform, packages included"},
        {"wall_energy_estimate_j", "Modelled share of wall energy for these CPUs"},
        {"wall_power_estimate_w", "Modelled share of wall power for these CPUs"},
        {"mem_latency_ns", "Latency of one load from memory"},
        {"mem_contention_pct", "Share of memory latency that is due to contention"},
        {"mem_neighbour_pct", "How much one CPU's process lengthens the others' loads from memory"},
        {"core_contention_pct", "Share of busy time in which the core's SMT sibling was busy too"},
        {"core_adds_per_cycle", "Independent additions that a busy CPU can complete in a cycle"},
        {"cache_contention_pct", "Share of cached lines that are evicted within 2 ms"},
    };
    for (size_t i = 0; i < LENGTH(help_texts); i++)
        if (strcmp(quantity, help_texts[i][0]) == 0)
            return help_texts[i][1];
    return NULL;
}

/* A board's texts are printable ASCII, which leaves two characters to escape. */
static void add_label(struct prometheus_name *metric, const char *name, size_t length,
                      const char *value)
{
    char escaped[2 * METER_NAME_SIZE], *end = escaped;
    for (const char *c = value; c < value + length; *end++ = *c++)
        if (*c == '"' || *c == '\\')
            *end++ = '\\';
    size_t used = strlen(metric->labels);
    text_format(metric->labels + used, sizeof metric->labels - used, "%s%s=\"%.*s\"",
                used ? "," : "", name, (int)(end - escaped), escaped);
}

static void label_app(struct prometheus_name *metric, const struct meter_record *record)
{
    const char *app = meter_quantity(record->name), *meter = meter_quantity(app);
    add_label(metric, "app", meter == app ? 0 : (size_t)(meter - app - 1), app);
    add_label(metric, "meter", strlen(meter), meter);
    if (!base_unit_of(record->unit))
        add_label(metric, "unit", strlen(record->unit), record->unit);
}

static void label_scope(struct prometheus_name *metric, const struct meter_record *record)
{
    char number[16];
    text_format(number, sizeof number, "%u", record->scope_index);
    if (scope_is_numbered(record->scope))
        add_label(metric, scope_name(record->scope), strlen(number), number);
    add_label(metric, "source", strlen(record->source), record->source);
}

void prometheus_name_of(struct prometheus_name *metric, const struct meter_record *record)
{
    const struct base_unit *unit = base_unit_of(record->unit);
    const char *quality = quality_name(record->quality);
    bool is_counter = record->kind == PRONY_COUNTER;
    char stem[METER_NAME_SIZE];
    *metric = (struct prometheus_name){.to_base_unit = unit ? unit->factor : 1};

    if (record->scope == SCOPE_APP) {
        text_copy(stem, sizeof stem, is_counter ? "amount" : "level");
        label_app(metric, record);
    } else {
        text_copy(stem, sizeof stem, meter_quantity(record->name));
        if (*unit_of_name(stem))
            *strrchr(stem, '_') = '\0';
        label_scope(metric, record);
    }
    add_label(metric, "quality", strlen(quality), quality);

    bool unmarked = record->quality == PRONY_ESTIMATED && !strstr(stem, "estimate");
    text_format(metric->family, sizeof metric->family, "prony_%s_%s%s%s%s",
                scope_name(record->scope), stem, unmarked ? "_estimate" : "",
                unit ? unit->suffix : "", is_counter ? "_total" : "");
    for (char *c = metric->family; *c; c++)
        *c = isalnum((unsigned char)*c) ? (char)tolower(*c) : '_';
}

void print_family_header(FILE *stream, const struct prometheus_name *metric,
                         const struct meter_record *record)
{
    const char *quantity = meter_quantity(record->name), *help = help_text_of(quantity);
    fprintf(stream, "# HELP %s ", metric->family);
    if (record->scope == SCOPE_APP)
        fprintf(stream, "The %ss that applications publish.", kind_name(record->kind));
    else
        fprintf(stream, "%s%sProny's meter %s%s.%s.", help ? help : "", help ? ". " : "",
                scope_name(record->scope), scope_is_numbered(record->scope) ? "N" : "", quantity);
    if (record->high > 0)
        fprintf(stream, " The true value may be %g to %g times this.", record->low, record->high);
    fprintf(stream, "\n# TYPE %s %s\n", metric->family, kind_name(record->kind));
}
