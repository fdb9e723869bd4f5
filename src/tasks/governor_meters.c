#include "tasks/governor_meters.h"

#include "base/sysroot.h"
#include "board/meter.h"
#include "source/energy/powercap_zones.h"

#include <stdlib.h>

#define SYSTEM_POWER "system.power_w"
#define CONTENTION   "system.mem_contention_pct"
#define NEIGHBOUR    "system.mem_neighbour_pct"

#define SENSOR_SPAN (100 * MILLISECOND)
#define PROBE_SPAN  (500 * MILLISECOND) /* one round of the probe tells little */

/* The first two are left out where a sensor makes the probe needless. */
static const char *const wanted[] = {
    CONTENTION,      NEIGHBOUR, SYSTEM_POWER, "package*.power_w", "package*.mem_concurrency",
    "cpu*.busy_pct", NULL,
};

static const struct prony_meter *find(const struct governor_meters *view, struct scope scope,
                                      const char *quantity)
{
    char name[METER_NAME_SIZE];
    return meter_name(name, scope, quantity) ? prony_board_find(view->connection.board, name)
                                             : NULL;
}

static void find_meters(struct governor_meters *view)
{
    const struct machine *machine = view->machine;
    view->power = prony_board_find(view->connection.board, SYSTEM_POWER);
    view->contention = prony_board_find(view->connection.board, CONTENTION);
    view->neighbour = prony_board_find(view->connection.board, NEIGHBOUR);
    for (size_t i = 0; i < machine->cpu_count; i++)
        if (machine->cpus[i].allowed)
            view->busy[i] = find(view, SCOPE(CPU, machine->cpus[i].id), "busy_pct");
    for (size_t i = 0; i < machine->package_count; i++) {
        view->packages[i].power = find(view, SCOPE(PACKAGE, i), "power_w");
        view->packages[i].concurrency = find(view, SCOPE(PACKAGE, i), "mem_concurrency");
    }
}

static int connect_for(struct governor_meters *view, const char *directory,
                       const char *const *globs)
{
    static const char *const load_meters[] = {"package0.power_w", "cpu*.busy_pct", NULL};
    struct connection_options options = {
        .sources.globs = globs,
        .machine = view->machine,
        .directory = directory,
        .any_of_globs = load_meters,
    };
    connection_close(&view->connection);
    int status = connection_open(&view->connection, &options);
    if (status == 0)
        find_meters(view);
    return status;
}

/* A package of several dies has a zone for each. */
static double rated_watts(const struct powercap_zones *zones, int package_id)
{
    double watts = 0;
    for (size_t i = 0; i < zones->count; i++) {
        const struct powercap_zone *zone = &zones->items[i];
        int64_t microwatts;
        if (zone->domain == ENERGY_PACKAGE && zone->package_id == package_id &&
            sysroot_number(&microwatts, "%s/constraint_0_max_power_uw", zone->directory) == 0)
            watts += (double)microwatts * 1e-6;
    }
    return watts;
}

static void set_scales(struct governor_meters *view)
{
    const struct machine *machine = view->machine;
    struct powercap_zones zones = {0};
    if (view->packages[0].power)
        powercap_zones_find(&zones);

    unsigned cores = (unsigned)(machine->core_count / machine->package_count);
    for (size_t i = 0; i < machine->cpu_count; i++) {
        const struct cpu *cpu = &machine->cpus[i];
        struct package_scale *scale = &view->packages[cpu->package].scale;
        if (scale->power_w == 0)
            *scale = package_scale_of(cores ? cores : 1, rated_watts(&zones, cpu->package_id));
    }
    free(zones.items);
}

int governor_meters_open(struct governor_meters *view, const struct machine *machine,
                         const char *directory)
{
    *view = (struct governor_meters){
        .machine = machine,
        .refreshed_ns = monotonic_ns(),
        .busy = calloc(machine->cpu_count, sizeof *view->busy),
        .packages = calloc(machine->package_count, sizeof *view->packages),
    };
    if (!view->busy || !view->packages)
        return fail_no_memory();
    int status = connect_for(view, directory, wanted);
    if (status == 0 && view->connection.sampler && view->packages[0].concurrency)
        status = connect_for(view, directory, wanted + 2);
    if (status == 0 && (status = connection_start(&view->connection)) == 0)
        set_scales(view);
    return status;
}

void governor_meters_close(struct governor_meters *view)
{
    connection_close(&view->connection);
    free(view->busy);
    free(view->packages);
    *view = (struct governor_meters){0};
}

void governor_meters_refresh(struct governor_meters *view, int64_t now_ns)
{
    if (view->connection.sampler || now_ns - view->refreshed_ns < SECOND)
        return;
    view->refreshed_ns = now_ns;
    if (connection_refresh(&view->connection) > 0)
        find_meters(view);
}

static double fresh_mean(const struct prony_meter *meter, int64_t span_ns)
{
    struct prony_reading reading;
    bool known = meter && prony_meter_average(meter, span_ns, &reading) == 0;
    return known && !(reading.flags & PRONY_STALE) ? reading.value : NAN;
}

static double busy_cpus(const struct governor_meters *view, size_t package)
{
    double sum = NAN;
    for (size_t i = 0; i < view->machine->cpu_count; i++) {
        if ((size_t)view->machine->cpus[i].package != package)
            continue;
        double busy = fresh_mean(view->busy[i], SENSOR_SPAN) / 100;
        if (!isnan(busy))
            sum = isnan(sum) ? busy : sum + busy;
    }
    return sum;
}

enum pressure_level governor_meters_pressure(struct governor_meters *view, size_t package,
                                             double running)
{
    struct package_inputs *own = &view->packages[package];
    struct package_meters meters = {
        .power_w = fresh_mean(own->power, SENSOR_SPAN),
        .concurrency = fresh_mean(own->concurrency, SENSOR_SPAN),
        .busy_share = own->power ? NAN : busy_cpus(view, package) / running,
        .contention_pct = fresh_mean(view->contention, PROBE_SPAN),
        .neighbour_pct = fresh_mean(view->neighbour, PROBE_SPAN),
    };
    meters.unknown = (isnan(meters.power_w) && isnan(meters.busy_share)) ||
                     (own->concurrency && isnan(meters.concurrency));
    return pressure_of(&meters, &own->scale);
}

int governor_meters_require_power(const struct governor_meters *view)
{
    if (view->power)
        return 0;
    return fail(-ENOTSUP, "a power cap needs " SYSTEM_POWER ": %s",
                connection_explain(&view->connection, SYSTEM_POWER).text);
}

double governor_meters_power_w(const struct governor_meters *view, int64_t *since_ns)
{
    struct prony_reading newest;
    prony_meter_read(view->power, &newest);
    int64_t period_ns = prony_meter_period_ns(view->power);
    *since_ns = newest.time_ns - (period_ns > SENSOR_SPAN ? period_ns : SENSOR_SPAN);
    return fresh_mean(view->power, SENSOR_SPAN);
}
