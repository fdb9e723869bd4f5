#include "serve/service_metrics.h"

#include "attribution/cgroup_owner.h"
#include "serve/prometheus_name.h"
#include "util/alloc.h"

#include <stdlib.h>

/* Several scrapes at the longest usual interval, which is a minute. */
#define KEEP_ENDED (300 * SECOND)

/* Scans are spaced so that they take 0.3% of a core, but often enough for a rate over a minute. */
#define INTERVAL_PER_SCAN_TIME 333
#define MIN_SCAN_INTERVAL      SECOND
#define MAX_SCAN_INTERVAL      (25 * SECOND)

#define ESTIMATED "quality=\"estimated\""

#define USAGE(member) offsetof(struct resource_usage, member)

static const struct service_family {
    const char *name, *help;
    size_t offset;
    enum { ALWAYS, WITH_ENERGY, WITH_QUOTA } shown;
} families[] = {
    {"prony_service_cpu_seconds_total",
     "CPU time used by the cgroup, without that of its listed children.", USAGE(cpu_s)},
    {"prony_service_energy_estimate_joules_total",
     "The cgroup's share of the machine's energy above idle, in proportion to its CPU time.",
     USAGE(energy_j), WITH_ENERGY},
    {"prony_service_cpu_wait_seconds_total",
     "Time in which at least one of the cgroup's tasks was waiting for a CPU.", USAGE(wait_s)},
    {"prony_service_throttled_seconds_total",
     "Time for which the cgroup's CPU quota stopped it, summed over CPUs.", USAGE(throttled_s),
     WITH_QUOTA},
    {"prony_service_throttled_periods_total",
     "Periods of the CPU quota in which the cgroup was throttled.", USAGE(throttled_periods),
     WITH_QUOTA},
    {"prony_service_quota_periods_total", "Periods of the CPU quota in which the cgroup ran.",
     USAGE(quota_periods), WITH_QUOTA},
    {"prony_service_memory_bytes",
     "Memory charged to the cgroup, with its page cache and without its listed children's.",
     USAGE(memory_bytes)},
};

int service_metrics_open(struct service_metrics *metrics, size_t max_cgroups)
{
    struct attribution_options options = {.limits = {max_cgroups, KEEP_ENDED}};
    *metrics = (struct service_metrics){0};
    return attribution_open(&metrics->table, &options);
}

void service_metrics_close(struct service_metrics *metrics)
{
    attribution_close(&metrics->table);
    free(metrics->text);
}

static void scan(struct service_metrics *metrics, const struct latest_values *latest)
{
    int64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    attribution_scan(&metrics->table, latest);
    int64_t interval_ns = (clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) * INTERVAL_PER_SCAN_TIME;

    /* The first scan is slow, and there are no figures until the second. */
    if (metrics->table.scan_count == 1 || interval_ns < MIN_SCAN_INTERVAL)
        interval_ns = MIN_SCAN_INTERVAL;
    metrics->interval_ns = interval_ns < MAX_SCAN_INTERVAL ? interval_ns : MAX_SCAN_INTERVAL;
}

void service_metrics_update(struct service_metrics *metrics, const struct latest_values *latest)
{
    bool meter_was_known = metrics->table.meter_is_known;
    bool is_due = attribution_is_due(&metrics->table, latest, metrics->interval_ns);
    if (is_due)
        scan(metrics, latest);
    if (is_due || metrics->table.meter_is_known != meter_was_known) {
        free(metrics->text);
        metrics->text = NULL;
    }
}

static void print_optional_label(FILE *stream, const char *name, const char *value)
{
    if (*value) {
        fputc(',', stream);
        print_label(stream, name, value);
    }
}

/* Writes each cgroup's info series, and notes where in the stream its first two labels are. */
struct label_span {
    long start, end;
};

static void write_info(FILE *stream, const struct cgroup_table *cgroups, struct label_span *spans)
{
    print_header(stream, "prony_service_info",
                 "Always 1. The labels name the cgroup's unit, container, pod or job.");
    for (size_t i = 0; i < cgroups->count; i++) {
        struct cgroup_owner owner;
        cgroup_owner_of(cgroups->entries[i]->path, &owner);
        fputs("prony_service_info{", stream);
        spans[i].start = ftell(stream);
        print_label(stream, "cgroup", cgroups->entries[i]->path);
        print_optional_label(stream, "name", owner.name);
        spans[i].end = ftell(stream);
        print_optional_label(stream, "kind", owner_kind_name(owner.kind));
        print_optional_label(stream, "unit", owner.unit);
        print_optional_label(stream, "container_id", owner.container_id);
        print_optional_label(stream, "pod_uid", owner.pod_uid);
        print_optional_label(stream, "slurm_job", owner.slurm_job);
        fputs("} 1\n", stream);
    }
}

static void write_family(FILE *stream, const struct service_family *family,
                         const struct cgroup_table *cgroups, const char *info,
                         const struct label_span *spans)
{
    size_t written = 0;
    for (size_t i = 0; i < cgroups->count; i++) {
        const struct cgroup_entry *entry = cgroups->entries[i];
        double value = *(const double *)((const char *)&entry->usage + family->offset);
        if (isnan(value) || (family->shown == WITH_QUOTA && !(entry->counters.quota_periods > 0)))
            continue;
        if (written++ == 0)
            print_header(stream, family->name, family->help);
        fprintf(stream, "%s{%.*s%s} %.15g\n", family->name, (int)(spans[i].end - spans[i].start),
                info + spans[i].start, family->shown == WITH_ENERGY ? "," ESTIMATED : "", value);
    }
}

static void write_cgroups(FILE *stream, const struct cgroup_table *cgroups, bool has_energy)
{
    struct label_span *spans = must(calloc(cgroups->count, sizeof *spans));
    char *info;
    size_t size;
    FILE *info_stream = must(open_memstream(&info, &size));
    write_info(info_stream, cgroups, spans);
    fclose(info_stream);

    fwrite(must(info), 1, size, stream);
    for (size_t i = 0; i < LENGTH(families); i++)
        if (has_energy || families[i].shown != WITH_ENERGY)
            write_family(stream, &families[i], cgroups, info, spans);
    free(info);
    free(spans);
}

static void write_counts(FILE *stream, const struct cgroup_table *cgroups)
{
    const char *family = "prony_attribution_cgroups";
    print_header(stream, family,
                 "Cgroups by state. An unlisted one is beyond a limit, and counts in its parent.");
    fprintf(stream, "%s{state=\"live\"} %zu\n", family, cgroups->live_count);
    fprintf(stream, "%s{state=\"ended\"} %zu\n", family, cgroups->count - cgroups->live_count);
    fprintf(stream, "%s{state=\"unlisted\"} %zu\n", family, cgroups->unlisted_count);
}

static void write_energy_parts(FILE *stream, const struct attribution_table *table)
{
    const char *family = "prony_attribution_info";
    print_header(stream, family, "Always 1. The label names the meter whose energy is divided.");
    fprintf(stream, "%s{meter=\"%s\"} 1\n", family, table->energy_record.name);

    family = "prony_attribution_energy_estimate_joules_total";
    print_header(stream, family, "The machine's energy, measured or modelled, in three parts.");
    fprintf(stream, "%s{part=\"services\"," ESTIMATED "} %.15g\n", family, table->energy.cgroups_j);
    fprintf(stream, "%s{part=\"idle\"," ESTIMATED "} %.15g\n", family, table->energy.idle_j);
    fprintf(stream, "%s{part=\"unattributed\"," ESTIMATED "} %.15g\n", family,
            table->energy.unattributed_j);
}

void service_metrics_write(FILE *stream, struct service_metrics *metrics)
{
    if (!metrics->text) {
        FILE *text = must(open_memstream(&metrics->text, &metrics->size));
        const struct attribution_table *table = &metrics->table;
        bool has_energy = table->meter_is_known && !isnan(table->energy.total_j);
        if (has_energy)
            write_energy_parts(text, table);
        if (table->cgroups.count > 0) {
            write_counts(text, &table->cgroups);
            write_cgroups(text, &table->cgroups, has_energy);
        }
        fclose(text);
    }
    fwrite(must(metrics->text), 1, metrics->size, stream);
}
