#include "ps/observe.h"

#include "process/signals.h"

/* Between scans. A process or a cgroup that lives for less may count only in its parent cgroup. */
#define SCAN_INTERVAL SECOND

/* How soon a daemon's new frame is noticed. */
#define POLL_INTERVAL (10 * MILLISECOND)

/* A daemon that has just started has no energy until its second frame. */
#define DAEMON_WARM_UP (2 * SECOND)

/* Our own sampler takes a frame whenever we ask. */
static int observe_own_sampler(struct attribution_table *table, struct latest_values *latest,
                               struct signal_queue *stops, int64_t duration_ns)
{
    int64_t due_ns = monotonic_ns(), end_ns = due_ns + duration_ns;
    attribution_scan(table, latest);
    for (bool stopped = false; !stopped && due_ns < end_ns;) {
        due_ns = end_ns - due_ns < SCAN_INTERVAL * 3 / 2 ? end_ns : due_ns + SCAN_INTERVAL;
        stopped = signal_queue_wait(stops, due_ns);
        connection_sample_now(&latest->connection);
        int status = latest_values_update(latest);
        if (status < 0)
            return status;
        attribution_scan(table, latest);
    }
    return 0;
}

/* Passes over the daemon's newest frame, which may be a whole period old. */
static int await_energy(struct attribution_table *table, struct latest_values *latest)
{
    int status = 0;
    int64_t give_up_ns = monotonic_ns() + DAEMON_WARM_UP;
    attribution_is_due(table, latest, 0);
    while (status == 0 && !table->meter_is_known && monotonic_ns() < give_up_ns) {
        sleep_until(monotonic_ns() + POLL_INTERVAL);
        status = latest_values_update(latest);
        attribution_is_due(table, latest, 0);
    }
    return status;
}

static int observe_daemon(struct attribution_table *table, struct latest_values *latest,
                          struct signal_queue *stops, int64_t duration_ns)
{
    int status = await_energy(table, latest);
    if (status < 0)
        return status;
    for (int64_t left_ns = duration_ns; left_ns > 2 * POLL_INTERVAL || table->scan_count < 2;) {
        bool stopped = signal_queue_wait(stops, monotonic_ns() + POLL_INTERVAL);
        if ((status = latest_values_update(latest)) < 0)
            return status;
        if (stopped ||
            attribution_is_due(table, latest, left_ns < SCAN_INTERVAL ? left_ns : SCAN_INTERVAL))
            attribution_scan(table, latest);
        if (stopped)
            break;
        left_ns = duration_ns - (int64_t)(table->seconds * 1e9);
    }
    return table->scan_count < 2 ? fail(-EINTR, "stopped before the daemon's next sample") : 0;
}

static bool is_relayed(const void *latest, const char *name)
{
    const struct connection *connection = &((const struct latest_values *)latest)->connection;
    const struct prony_meter *meter = prony_board_find(connection->board, name);
    return connection->sampler && meter && strcmp(meter->record.source, "daemon") == 0;
}

/* Where the daemon does not serve, our sampler may still relay its sensors. Their values are then
 * up to one of its periods late, which a short measurement cannot allow for. */
static int open_meters(struct latest_values *latest, const struct source_options *sources)
{
    static const char *const globs[] = {ATTRIBUTION_GLOBS, NULL};
    static const char *const without_sensors[] = {MODEL_ENERGY_METER, BUSY_TIME_METERS, NULL};
    struct connection_options request = {.interval_ns = SCAN_INTERVAL, .sources = *sources};
    request.sources.globs = globs;
    request.sources.model_beside_sensors = true;
    int status = latest_values_open(latest, &request, 0);
    if (status < 0 || choose_energy(is_relayed, latest) == ENERGY_BY_MODEL)
        return status;

    latest_values_close(latest);
    request.sources.globs = without_sensors;
    return latest_values_open(latest, &request, 0);
}

int observe_usage(struct attribution_table *table, const struct source_options *sources,
                  int64_t duration_ns)
{
    struct latest_values latest;
    struct signal_queue stops;
    int status = signal_queue_open(&stops, stop_signals());
    if (status < 0)
        return status;
    if ((status = open_meters(&latest, sources)) == 0) {
        status = latest.origin == ORIGIN_OWN_SAMPLER
                     ? observe_own_sampler(table, &latest, &stops, duration_ns)
                     : observe_daemon(table, &latest, &stops, duration_ns);
        latest_values_close(&latest);
    }
    signal_queue_close(&stops);
    return status;
}
