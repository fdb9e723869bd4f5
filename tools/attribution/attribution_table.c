#include "attribution/attribution_table.h"

#include "base/sysroot.h"

/* Frames that are a whole interval apart may be noticed this much less than that apart. */
#define FRAME_JITTER (250 * MILLISECOND)

#define NO_ENERGY ((struct energy_parts){NAN, NAN, NAN, NAN, 0})

int attribution_open(struct attribution_table *table, const struct attribution_options *options)
{
    *table = (struct attribution_table){
        .energy = NO_ENERGY,
        .kind = ENERGY_BY_MODEL,
        /* Our /proc says nothing of a captured machine. */
        .has_processes = options->has_processes && sysroot_is_live(),
    };
    return cgroup_table_open(&table->cgroups, options->limits);
}

void attribution_close(struct attribution_table *table)
{
    cgroup_table_close(&table->cgroups);
    process_usage_free(&table->processes);
}

static bool has_moved(const void *latest, const char *name)
{
    const struct latest_value *meter = latest_values_find(latest, name);
    return meter && meter->value > 0;
}

/* A sensor that misses a reading is kept: its next one covers the gap. */
static const struct latest_value *choose_meter(struct attribution_table *table,
                                               const struct latest_values *latest)
{
    enum energy_kind kind = choose_energy(has_moved, latest);
    if (kind < table->kind || table->list_version != latest->list_version)
        table->kind = kind;
    table->list_version = latest->list_version;
    return latest_values_find(latest, energy_meters[table->kind].energy);
}

bool attribution_is_due(struct attribution_table *table, const struct latest_values *latest,
                        int64_t interval_ns)
{
    const struct latest_value *meter = choose_meter(table, latest);
    bool is_fresh = !meter || meter->window->start_ns != table->seen_frame_ns;
    table->meter_is_known = meter != NULL;
    table->seen_frame_ns = meter ? meter->window->start_ns : 0;
    return is_fresh && (table->scan_count == 0 ||
                        monotonic_ns() - table->scan_ns >= interval_ns - FRAME_JITTER);
}

/* The counter's rise since it was last known, and in how long; or NAN. */
static struct timed_total take_rise(struct timed_total *last, const struct latest_values *latest,
                                    const char *name)
{
    const struct latest_value *meter = latest_values_find(latest, name);
    struct timed_total before = *last;
    if (meter)
        *last = (struct timed_total){meter->value, meter->window->start_ns};
    return meter && before.time_ns && last->time_ns > before.time_ns
               ? (struct timed_total){fmax(last->value - before.value, 0),
                                      last->time_ns - before.time_ns}
               : (struct timed_total){NAN, 0};
}

static double recent_cpu_seconds(const struct attribution_table *table)
{
    double cgroups_s = 0, processes_s = 0;
    for (size_t i = 0; i < table->cgroups.count; i++)
        add_if_known(&cgroups_s, table->cgroups.entries[i]->recent_cpu_s);
    for (size_t i = 0; i < table->processes.live.count; i++)
        processes_s += table->processes.live.entries[i].recent_cpu_s;
    return table->cgroups.count > 0 ? cgroups_s : processes_s;
}

static void charge_processes(struct process_list *list, double joules_per_s)
{
    for (struct process_entry *entry = list->entries; entry < list->entries + list->count; entry++)
        add_if_known(&entry->usage.energy_j, entry->recent_cpu_s * joules_per_s);
}

static double charge_cgroups(struct cgroup_table *cgroups, double joules_per_s)
{
    double charged_j = 0;
    for (size_t i = 0; i < cgroups->count; i++) {
        struct cgroup_entry *entry = cgroups->entries[i];
        add_if_known(&entry->usage.energy_j, entry->recent_cpu_s * joules_per_s);
        add_if_known(&charged_j, entry->recent_cpu_s * joules_per_s);
    }
    return charged_j;
}

static void divide_energy(struct attribution_table *table, const struct latest_values *latest,
                          double joules, double utilisation, double capacity_s)
{
    double cpu_s = recent_cpu_seconds(table);
    if (isnan(utilisation))
        utilisation = cpu_s / capacity_s;
    struct energy_model model = energy_model_for(latest->machine, &latest->request.sources.model);
    double idle_j = idle_energy(&model, joules, fmin(utilisation, 1));

    /* The kernel samples busy time at its ticks, so the cgroups may have counted a little more. */
    double busy_s = fmax(utilisation * capacity_s, cpu_s);
    double joules_per_s = busy_s > 0 ? (joules - idle_j) / busy_s : 0;
    double cgroups_j = charge_cgroups(&table->cgroups, joules_per_s);
    if (table->has_processes)
        charge_processes(&table->processes.live, joules_per_s);

    struct energy_parts *parts = &table->energy;
    add_if_known(&parts->total_j, joules);
    add_if_known(&parts->idle_j, idle_j);
    add_if_known(&parts->cgroups_j, cgroups_j);
    add_if_known(&parts->unattributed_j, fmax(joules - idle_j - cgroups_j, 0));
}

void attribution_scan(struct attribution_table *table, const struct latest_values *latest)
{
    int64_t now_ns = monotonic_ns();
    double seconds = table->scan_count++ > 0 ? seconds_of(now_ns - table->scan_ns) : 0;
    double capacity_s = seconds * (double)latest->machine->cpu_count;
    table->scan_ns = now_ns;
    table->seconds += seconds;
    cgroup_table_scan(&table->cgroups, now_ns, capacity_s);
    if (table->has_processes)
        process_usage_scan(&table->processes, &table->cgroups);

    const struct latest_value *meter = choose_meter(table, latest);
    struct timed_total rises[ENERGY_KINDS];
    for (enum energy_kind kind = 0; kind < ENERGY_KINDS; kind++)
        rises[kind] = take_rise(&table->joules[kind], latest, energy_meters[kind].energy);
    double utilisation = take_rise(&table->busy_s, latest, "system.busy_s").value /
                         take_rise(&table->online_s, latest, "system.online_s").value;
    if (meter)
        table->energy_record = meter->record;
    if (!isnan(rises[table->kind].value)) {
        divide_energy(table, latest, rises[table->kind].value, utilisation, capacity_s);
        table->energy.seconds += seconds_of(rises[table->kind].time_ns);
    }
}

void attribution_restart(struct attribution_table *table)
{
    table->seconds = 0;
    table->energy = NO_ENERGY;
    cgroup_table_restart(&table->cgroups);
    process_usage_restart(&table->processes);
}
