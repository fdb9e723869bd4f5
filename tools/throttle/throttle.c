#include "throttle/throttle.h"

#include "base/clock.h"
#include "client/energy.h"
#include "measure/measure.h"
#include "throttle/governor_thread.h"
#include "throttle/preload.h"
#include "util/alloc.h"

#include <stdlib.h>

static const char *const wanted[] = {SENSOR_ENERGY_METERS, "system.busy_s", "system.steal_s", NULL};

static struct figure *add_estimate(struct figures *figures, const char *name, double value)
{
    struct figure *figure =
        figures_add_own(figures, SCOPE(CMD, 0), meter_quantity(name), "throttle", value);
    if (figure)
        figure->record.quality = PRONY_ESTIMATED;
    return figure;
}

/* Measured power is partly fixed and partly proportional to busy CPUs. The bounds assume that it is
 * all fixed, so added time is a pure loss, or all proportional, so each CPU-second saves the
 * mean. */
static void add_saved_energy(struct figures *figures, double saved_cpu_s, double added_s)
{
    double joules = measured_energy_j(figures);
    double busy_s =
        fmax(figures_value(figures, "system.busy_s"), figures_value(figures, "cmd.cpu_s"));
    double if_fixed = -added_s * joules / figures_value(figures, "cmd.wall_s");
    double if_by_cpu = saved_cpu_s * joules / busy_s;
    struct figure *figure = add_estimate(figures, SAVED_ENERGY, (if_fixed + if_by_cpu) / 2);
    if (figure) {
        figure->low = fmin(if_fixed, if_by_cpu);
        figure->high = fmax(if_fixed, if_by_cpu);
    }
}

static void add_savings(struct throttled_run *result)
{
    double saved_s = -seconds_of(clock_ns(CLOCK_PROCESS_CPUTIME_ID)), added_s = 0;
    for (size_t i = 0; i < result->regions.count; i++) {
        saved_s += result->regions.items[i].saved_cpu_s;
        added_s += team_result_seconds(&result->regions.items[i], COUNTER_ADDED_NS);
    }
    add_estimate(&result->run.figures, SAVED_CPU, saved_s);
    add_estimate(&result->run.figures, ADDED_TIME, added_s);
    add_saved_energy(&result->run.figures, saved_s, added_s);
    figures_sort(&result->run.figures);
}

/* Takes ownership of the text, which may be NULL. */
static void warn(struct throttled_run *result, char *text)
{
    if (text)
        *PUSH(result->warnings, result->warning_count) = text;
}

static const char *remedy_for_spinning(void)
{
    if (getenv("OMP_WAIT_POLICY") || getenv("GOMP_SPINCOUNT") || getenv("KMP_BLOCKTIME"))
        return "Unset OMP_WAIT_POLICY, GOMP_SPINCOUNT and KMP_BLOCKTIME.";
    return "They spin for some milliseconds before they sleep, so OMP_WAIT_POLICY=passive may save "
           "more.";
}

static void warn_about_spinning(struct throttled_run *result)
{
    for (size_t i = 0; i < result->regions.count; i++) {
        if (!result->regions.items[i].idle_threads_spun)
            continue;
        char *name = team_result_name(&result->regions.items[i], false);
        warn(result, text_new("the threads left out of %s kept their CPUs busy. %s", name,
                              remedy_for_spinning()));
        free(name);
        return;
    }
}

static void explain(struct throttled_run *result, const char *program,
                    const struct governor_thread *governor)
{
    if (result->regions.count == 0) {
        char *obstacle = preload_obstacle(program);
        warn(result, obstacle ? obstacle
                              : text_new("no parallel region was seen. The command uses no OpenMP, "
                                         "has its runtime linked statically, or runs it as another "
                                         "user, in a container or without our environment."));
    }
    if (*governor->failure)
        warn(result, text_new("nothing was throttled: %s", governor->failure));
    else if (governor->max_pressure == PRESSURE_UNKNOWN && result->regions.count > 0 &&
             figures_value(&result->run.figures, "cmd.wall_s") > 2 &&
             team_result_seconds(result->regions.items, COUNTER_NS) > 1)
        warn(result, text_new("nothing was throttled: the meters gave no reading ('prony info' "
                              "says why)"));
    if (governor->table->claimed > SHARED_TABLE_ROWS)
        warn(result, text_new("only the first %d regions, counted per process, were "
                              "governed; the rest were left alone",
                              SHARED_TABLE_ROWS));
    warn_about_spinning(result);
}

static int run_governed(const struct machine *machine, struct shared_table *table,
                        char *const *argv, struct throttled_run *result)
{
    struct governor_thread governor;
    int status = governor_thread_start(&governor, machine, table);
    if (status < 0)
        return status;
    struct run_request request = {
        .subject.argv = argv, .skip_neighbour_probe = true, .sources.globs = wanted};
    status = measure(machine, &request, &result->run);
    governor_thread_stop(&governor);
    if (status < 0 || result->run.ending.exec_error)
        return status;

    result->regions = team_results_read(table);
    team_results_symbolize(&result->regions);
    if (result->regions.count > 0 && !result->request.random_seed)
        add_savings(result);
    for (enum disturbance kind = DISTURBED_LEFTOVERS; kind <= DISTURBED_ACCOUNTING; kind++)
        warn(result, result->run.warnings[kind] ? must(strdup(result->run.warnings[kind])) : NULL);
    explain(result, *argv, &governor);
    return 0;
}

int throttle(char *const *argv, struct throttle_request request, struct throttled_run *result)
{
    *result = (struct throttled_run){.request = request};
    struct machine machine;
    struct preload preload;
    int status = preload_open(&preload);
    if (status == 0 && (status = machine_open(&machine)) == 0) {
        preload.table->max_slowdown = request.max_slowdown_pct / 100;
        preload.table->dynamic_teams = request.dynamic_teams;
        preload.table->may_lose_thread_locals = request.thread_locals;
        preload.table->keeps_runtime_tasks = request.runtime_tasks;
        preload.table->random_seed = (unsigned)request.random_seed;
        status = run_governed(&machine, preload.table, argv, result);
        machine_close(&machine);
    }
    preload_close(&preload);
    return status;
}

void throttled_run_free(struct throttled_run *result)
{
    run_report_free(&result->run);
    team_results_free(&result->regions);
    while (result->warning_count > 0)
        free(result->warnings[--result->warning_count]);
    free(result->warnings);
}
