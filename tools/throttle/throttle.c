#include "throttle/throttle.h"

#include "base/clock.h"
#include "measure/measure.h"
#include "throttle/names.h"
#include "throttle/overseer.h"
#include "throttle/preload.h"
#include "util/alloc.h"

#include <stdlib.h>

static const char *const wanted[] = {"system.energy_j", "system.busy_s", NULL};

static struct figure *add_estimate(struct figures *figures, const char *name, double value)
{
    struct figure *figure =
        figures_add_own(figures, SCOPE(CMD, 0), meter_quantity(name), "throttle", value);
    if (figure)
        figure->record.quality = PRONY_ESTIMATED;
    return figure;
}

/* The measured power is partly fixed, and partly the busy CPUs'. Were it all fixed, the added time
 * would be a plain loss; were none of it, each CPU-second saved would be worth the mean. */
static void add_saved_energy(struct figures *figures, double saved_cpu_s, double added_s)
{
    double joules = figures_value(figures, "system.energy_j");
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
    for (size_t i = 0; i < result->choices.count; i++) {
        saved_s += result->choices.items[i].saved_cpu_s;
        added_s += choice_seconds(&result->choices.items[i], TALLY_ADDED_NS);
    }
    add_estimate(&result->run.figures, SAVED_CPU, saved_s);
    add_estimate(&result->run.figures, ADDED_TIME, added_s);
    add_saved_energy(&result->run.figures, saved_s, added_s);
    figures_sort(&result->run.figures);
}

/* Takes over the text, which may be NULL. */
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

static void warn_of_regions(struct throttled_run *result)
{
    const struct choice *spun = NULL, *with_thread_locals = NULL;
    for (size_t i = result->choices.count; i-- > 0;) {
        const struct choice *choice = &result->choices.items[i];
        if (choice->spares_spun)
            spun = choice;
        if (choice->whereabouts.has_thread_locals && choice->decision == DECISION_THREAD_LOCALS)
            with_thread_locals = choice;
    }
    if (spun) {
        char *name = choice_name(spun);
        warn(result, text_new("the threads left out of %s kept their CPUs busy. %s", name,
                              remedy_for_spinning()));
        free(name);
    }
    if (with_thread_locals)
        warn(result,
             text_new("%s has thread-local variables, which a change of team would lose, so it "
                      "was left alone. If no threadprivate one must keep its value between "
                      "regions, add --thread-locals.",
                      basename(with_thread_locals->whereabouts.path)));
}

static void explain(struct throttled_run *result, const char *program,
                    const struct overseer *overseer)
{
    if (result->choices.count == 0) {
        char *obstacle = preload_obstacle(program);
        warn(result, obstacle ? obstacle
                              : text_new("no parallel region was seen. The command uses no OpenMP, "
                                         "has its runtime linked statically, or runs it as another "
                                         "user, in a container or without our environment."));
    }
    if (*overseer->failure)
        warn(result, text_new("nothing was throttled: %s", overseer->failure));
    else if (overseer->highest == PRESSURE_UNKNOWN && result->choices.count > 0 &&
             figures_value(&result->run.figures, "cmd.wall_s") > 2 &&
             choice_seconds(result->choices.items, TALLY_NS) > 1)
        warn(result, text_new("nothing was throttled: the meters gave no reading ('prony info' "
                              "says why)"));
    if (overseer->roster->claimed > ROSTER_ROWS)
        warn(result, text_new("only the first %d regions, counted in each process apart, were "
                              "governed; the rest were left alone",
                              ROSTER_ROWS));
    warn_of_regions(result);
}

static int run_overseen(const struct machine *machine, struct roster *roster, char *const *argv,
                        struct throttled_run *result)
{
    struct overseer overseer;
    int status = overseer_start(&overseer, machine, roster);
    if (status < 0)
        return status;
    struct run_request request = {.argv = argv, .brief = true, .sources.globs = wanted};
    status = measure(machine, &request, &result->run);
    overseer_stop(&overseer);
    if (status < 0 || result->run.exec_error)
        return status;

    result->choices = choices_read(roster);
    name_regions(&result->choices);
    if (result->choices.count > 0)
        add_savings(result);
    explain(result, *argv, &overseer);
    return 0;
}

int throttle(char *const *argv, struct throttle_request request, struct throttled_run *result)
{
    *result = (struct throttled_run){.max_slowdown_pct = request.max_slowdown_pct};
    struct machine machine;
    struct preload preload;
    int status = preload_open(&preload, request.max_slowdown_pct / 100, request.thread_locals);
    if (status == 0 && (status = machine_open(&machine)) == 0) {
        status = run_overseen(&machine, preload.roster, argv, result);
        machine_close(&machine);
    }
    preload_close(&preload);
    return status;
}

void throttled_run_free(struct throttled_run *result)
{
    run_report_free(&result->run);
    choices_free(&result->choices);
    while (result->warning_count > 0)
        free(result->warnings[--result->warning_count]);
    free(result->warnings);
}
