#include "profile/meters.h"

#include "base/text.h"
#include "measure/thresholds.h"
#include "util/alloc.h"

#include <math.h>

#define BUSY    "system.busy_s"
#define CORE    "system.core_contention_pct"
#define CACHE   "system.cache_contention_pct"
#define LATENCY "system.mem_latency_ns"
#define MEMORY  "system.mem_contention_pct"

#define USUAL_METERS SENSOR_ENERGY_METERS, BUSY, "system.steal_s", "cmd.cpu_s", "cmd.system_s"

#define METER_TIMEOUT (10 * SECOND)

static void frames_open(struct frame_reader *frames, const struct prony_meter *meter)
{
    if (meter && prony_cursor_open(meter, &frames->cursor) < 0)
        out_of_memory();
    if (meter)
        cursor_rewind(frames->cursor);
}

/* Advances to the next frame that has a value, unless it is later than `until_ns`. */
static bool frames_next(struct frame_reader *frames, int64_t until_ns)
{
    while (!frames->has_next && frames->cursor &&
           prony_cursor_next(frames->cursor, &frames->reading) > 0)
        frames->has_next = !isnan(frames->reading.value);
    if (!frames->has_next || frames->reading.time_ns > until_ns)
        return false;
    frames->has_next = false;
    return true;
}

/* From its oldest frame. The model needs none, since it follows the samples' CPU time. */
static void follow_chosen_energy(struct meters *meters, struct profile *profile)
{
    profile->energy_kind = meters->energy_choice.kind;
    attribution_reset_energy(&profile->attribution);
    prony_cursor_close(meters->energy.cursor);
    meters->energy = (struct frame_reader){0};
    frames_open(&meters->energy, meters->energy_choice.meter);
}

static void open_probes(struct meters *meters, struct profile *profile)
{
    static const char *const names[] = {
        [CAUSE_CORE] = CORE, [CAUSE_CACHE] = CACHE, [CAUSE_MEMORY] = LATENCY};
    const struct connection *connection = &meters->measurement.connection;
    for (size_t i = 0; i < CONTENTION_CAUSES; i++)
        frames_open(&meters->probes[i], prony_board_find(connection->board, names[i]));
    meters->core_contention = prony_board_find(connection->board, CORE);
    meters->memory_contention = prony_board_find(connection->board, MEMORY);
    if (!meters->core_contention && !meters->memory_contention)
        text_copy(profile->probe_error, sizeof profile->probe_error,
                  connection_explain(connection, LATENCY).text);
}

int meters_open(struct meters *meters, const struct machine *machine, struct source_options sources,
                int64_t interval_ns, struct profile *profile)
{
    static const char *const usual[] = {USUAL_METERS, NULL};
    static const char *const probed[] = {USUAL_METERS, CORE, CACHE, LATENCY, MEMORY, NULL};

    /* Probing every busy CPU would cost a large machine more than the sampling does. */
    bool probes = profile->follows_tree || profile->weight == WEIGHT_CONTENTION;
    sources.globs = probes ? probed : usual;
    sources.probe_densely = profile->weight == WEIGHT_CONTENTION;
    meters->interval_ns = interval_ns;
    int status = measurement_open(&meters->measurement, machine, &sources, interval_ns);
    if (status < 0)
        return status;

    const struct prony_board *board = meters->measurement.connection.board;
    profile->model = energy_model_for(machine, &sources.model);
    meters->energy_choice = energy_choice_new(board);
    follow_chosen_energy(meters, profile);
    frames_open(&meters->busy, prony_board_find(board, BUSY));
    if (probes)
        open_probes(meters, profile);
    else
        text_copy(profile->probe_error, sizeof profile->probe_error,
                  "with -a or --cgroup, that takes --weight contention");
    return 0;
}

void meters_close(struct meters *meters)
{
    prony_cursor_close(meters->energy.cursor);
    prony_cursor_close(meters->busy.cursor);
    for (size_t i = 0; i < CONTENTION_CAUSES; i++)
        prony_cursor_close(meters->probes[i].cursor);
    measurement_close(&meters->measurement);
}

/* The readings become terms as in slowdown_estimate(). Evictions count only while the core is
 * shared, since a program also evicts its own lines. */
static void attribute_probe(struct meters *meters, enum slowdown_cause cause,
                            struct attribution *attribution)
{
    const struct frame_reader *probe = &meters->probes[cause];
    const struct prony_meter *beside =
        cause == CAUSE_MEMORY ? meters->memory_contention : meters->core_contention;
    double value = probe->reading.value, term, contended;
    double share = beside ? prony_cursor_value(probe->cursor, beside) / 100 : NAN;
    if (cause == CAUSE_MEMORY) {
        term = value;
        contended = value * (1 - share) / (1 - CONTENDED_PCT / 100);
    } else {
        double evicted = cause == CAUSE_CACHE ? value / 100 : 1;
        term = exp(evicted * share);
        contended = exp(evicted * SHARED_CORE_PCT / 100);
    }
    if (term > 0 && contended > 0)
        attribution_add_reading(attribution, cause, probe->reading.time_ns, term, contended);
}

static void attribute_energy(struct frame_reader *energy, struct attribution *attribution,
                             int64_t until_ns)
{
    while (frames_next(energy, until_ns))
        attribution_add_energy(attribution, energy->reading.time_ns, energy->reading.value);
}

void meters_attribute(struct meters *meters, struct profile *profile, int64_t until_ns)
{
    struct attribution *attribution = &profile->attribution;
    if (energy_choice_update(&meters->energy_choice, until_ns, profile->finished))
        follow_chosen_energy(meters, profile);
    until_ns = profile->finished ? INT64_MAX : until_ns;

    for (struct frame_reader *busy = &meters->busy; frames_next(busy, until_ns);) {
        attribution_add_busy(attribution, busy->reading.time_ns, busy->reading.value);
        attribute_energy(&meters->energy, attribution, busy->reading.time_ns);
    }
    if (!attribution->busy.time_ns || profile->finished)
        attribute_energy(&meters->energy, attribution, until_ns);

    for (size_t cause = 0; cause < CONTENTION_CAUSES; cause++)
        while (frames_next(&meters->probes[cause], until_ns))
            attribute_probe(meters, cause, attribution);
    attribution_expire(attribution, until_ns - meters->interval_ns - METER_TIMEOUT);
}

int meters_read_totals(struct meters *meters, struct profile *profile, const struct rusage *usage)
{
    struct figures figures = {0};
    int status = measurement_figures(&meters->measurement, profile->wall_ns, usage, &figures);
    bool is_machine = meters->measurement.sources.subject == SUBJECT_NONE;
    const struct figure *cpu = figures_find(&figures, is_machine ? BUSY : "cmd.cpu_s");
    profile->totals = (struct kernel_totals){
        .cpu_s = cpu ? cpu->value : NAN,
        .system_s = figures_value(&figures, "cmd.system_s"),
        .energy_j = figures_value(&figures, "cmd.energy_estimate_j"),
    };
    text_copy(profile->totals.source, sizeof profile->totals.source, cpu ? cpu->record.source : "");
    figures_free(&figures);
    return status;
}
