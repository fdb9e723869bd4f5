#include "serve/prometheus_name.h"

#include "base/array.h"
#include "base/text.h"
#include "base/utf8.h"
#include "board/naming.h"
#include "machine/cgroup.h"
#include "serve/meter_help.h"
#include "util/alloc.h"

#include <ctype.h>
#include <stdlib.h>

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

/* The cgroup.* meters are the exporter's own, and must not be taken for a service's. */
static void label_own_cgroup(struct prometheus_name *metric)
{
    struct cgroup group;
    if (cgroup_of_process(0, "cpu", &group) < 0)
        return;
    cgroup_find_quota(&group);
    const char *path = group.directory + group.root_length;

    char *label;
    size_t length;
    FILE *stream = must(open_memstream(&label, &length));
    print_label(stream, "cgroup", *path ? path : "/");
    fclose(stream);
    if (length + METER_NAME_SIZE < sizeof metric->labels) /* the other labels need room too */
        text_copy(metric->labels, sizeof metric->labels, label);
    free(label);
}

static void label_scope(struct prometheus_name *metric, const struct meter_record *record)
{
    char number[16];
    text_format(number, sizeof number, "%u", record->scope_index);
    if (record->scope == SCOPE_CGROUP)
        label_own_cgroup(metric);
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

void print_header(FILE *stream, const char *family, const char *help)
{
    fprintf(stream, "# HELP %s %s\n# TYPE %s %s\n", family, help, family,
            ends_with(family, "_total") ? "counter" : "gauge");
}

void print_label(FILE *stream, const char *name, const char *value)
{
    static const char replacement[] = "\uFFFD";
    fprintf(stream, "%s=\"", name);
    for (const char *end = value; *value; value = end) {
        while (*end >= ' ' && *end <= '~' && *end != '"' && *end != '\\')
            end++;
        if (end > value)
            fwrite(value, 1, (size_t)(end - value), stream);
        else if (*end == '"' || *end == '\\')
            fprintf(stream, "\\%c", *end++);
        else if (!utf8_length(end) || utf8_control_length(end) || starts_with(end, replacement))
            fprintf(stream, "%s%02x", replacement, (unsigned char)*end++);
        else
            fwrite(value, 1, (size_t)((end += utf8_length(end)) - value), stream);
    }
    fputc('"', stream);
}

void print_family_header(FILE *stream, const struct prometheus_name *metric,
                         const struct meter_record *record)
{
    const char *quantity = meter_quantity(record->name), *help = meter_help(quantity);
    fprintf(stream, "# HELP %s ", metric->family);
    if (record->scope == SCOPE_APP)
        fprintf(stream, "The %ss that applications publish.", kind_name(record->kind));
    else
        fprintf(stream, "%s. Prony's meter %s%s.%s.", help, scope_name(record->scope),
                scope_is_numbered(record->scope) ? "N" : "", quantity);
    if (record->high > 0)
        fprintf(stream, " The true value may be %g to %g times this.", record->low, record->high);
    fprintf(stream, "\n# TYPE %s %s\n", metric->family, kind_name(record->kind));
}
