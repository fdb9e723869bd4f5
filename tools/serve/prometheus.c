#include "serve/prometheus.h"

#include "board/naming.h"
#include "machine/base_clock.h"
#include "serve/prometheus_name.h"
#include "util/alloc.h"

#include <stdlib.h>

struct metric_line {
    const struct latest_value *meter;
    struct prometheus_name metric;
};

static int compare_lines(const void *a, const void *b)
{
    const struct metric_line *left = a, *right = b;
    int order = strcmp(left->metric.family, right->metric.family);
    order = order ? order : strverscmp(left->metric.labels, right->metric.labels);
    return order ? order : (left->meter > right->meter) - (left->meter < right->meter);
}

/* Two event names may differ only in characters that Prometheus does not allow. The first one
 * wins. */
static bool name_collides(const struct metric_line *line, const struct metric_line *before)
{
    const struct meter_record *ours = &line->meter->record, *theirs = &before->meter->record;
    if (strcmp(line->metric.family, before->metric.family) != 0)
        return false;
    return strcmp(line->metric.labels, before->metric.labels) == 0 ||
           (ours->scope != SCOPE_APP &&
            strcmp(meter_quantity(ours->name), meter_quantity(theirs->name)) != 0);
}

static void build_lines(struct prometheus_text *metrics, const struct latest_values *latest)
{
    struct metric_line *lines = must(calloc(latest->count + 1, sizeof *lines));
    for (size_t i = 0; i < latest->count; i++) {
        lines[i].meter = &latest->meters[i];
        prometheus_name_of(&lines[i].metric, &latest->meters[i].record);
    }
    qsort(lines, latest->count, sizeof *lines, compare_lines);

    size_t kept = 0;
    for (size_t i = 0; i < latest->count; i++)
        if (kept == 0 || !name_collides(&lines[i], &lines[kept - 1]))
            lines[kept++] = lines[i];
    free(metrics->lines);
    metrics->lines = lines;
    metrics->line_count = kept;
}

static char *describe_machine(const struct machine *machine)
{
    const struct cpu *end = machine->cpus + machine->cpu_count;
    char *text;
    size_t size;
    FILE *stream = must(open_memstream(&text, &size));
    print_header(stream, "prony_cpu_info", "Always 1. The labels give each CPU's topology.");
    for (const struct cpu *cpu = machine->cpus; cpu < end; cpu++) {
        fprintf(stream, "prony_cpu_info{cpu=\"%u\",core=\"%d\",die=\"%d\",package=\"%d\"", cpu->id,
                cpu->core, cpu->die, cpu->package);
        if (cpu->l3cache != NO_INDEX)
            fprintf(stream, ",l3cache=\"%d\"", cpu->l3cache);
        if (cpu->numa != NO_INDEX)
            fprintf(stream, ",numa=\"%d\"", cpu->numa);
        fputs("} 1\n", stream);
    }

    size_t known = 0;
    for (const struct cpu *cpu = machine->cpus; cpu < end; cpu++) {
        double mhz = base_clock_mhz(machine, cpu);
        if (mhz > 0 && known++ == 0)
            print_header(stream, "prony_cpu_base_clock_hertz", "The CPU's rated base clock.");
        if (mhz > 0)
            fprintf(stream, "prony_cpu_base_clock_hertz{cpu=\"%u\"} %.0f\n", cpu->id, mhz * 1e6);
    }
    fclose(stream);
    return must(text);
}

void prometheus_write(FILE *stream, struct prometheus_text *metrics,
                      const struct latest_values *latest)
{
    if (metrics->list_version != latest->list_version) {
        build_lines(metrics, latest);
        free(metrics->machine_text);
        metrics->machine_text = describe_machine(latest->machine);
        metrics->list_version = latest->list_version;
    }
    print_header(stream, "prony_up",
                 "1 while the sampler that the label names is publishing, and 0 while it is not.");
    fprintf(stream, "prony_up{sampler=\"%s\"} %d\n%s",
            latest->origin == ORIGIN_OWN_SAMPLER ? "own" : "daemon",
            latest->origin != ORIGIN_SILENT_DAEMON, metrics->machine_text);

    const char *family = "";
    for (size_t i = 0; i < metrics->line_count; i++) {
        const struct prometheus_name *metric = &metrics->lines[i].metric;
        const struct latest_value *meter = metrics->lines[i].meter;
        double value = meter->value * metric->to_base_unit;
        if (!isfinite(value))
            continue;
        if (strcmp(metric->family, family) != 0)
            print_family_header(stream, metric, &meter->record);
        family = metric->family;
        fprintf(stream, "%s{%s} %.15g\n", family, metric->labels, value);
    }
}

void prometheus_free(struct prometheus_text *metrics)
{
    free(metrics->lines);
    free(metrics->machine_text);
}
