#include "ps/observe.h"

#include "process/signals.h"

/* Between scans. A process or a cgroup that lives for less may count only in its parent cgroup. */
#define SCAN_INTERVAL SECOND

/* How soon a daemon's new frame is noticed. */
#define POLL_INTERVAL (10 * MILLISECOND)

/* A daemon that has just started has no energy until its second frame. */
#define DAEMON_WARM_UP (2 * SECOND)

struct usage_observer {
    struct attribution_table *table;
    struct latest_values latest;
    struct signal_queue stops;
    bool is_stopped;
};

static int await_own_frame(struct usage_observer *self, int64_t interval_ns)
{
    self->is_stopped =
        self->is_stopped || signal_queue_wait(&self->stops, self->table->scan_ns + interval_ns);
    connection_sample_now(&self->latest.connection);
    return latest_values_update(&self->latest);
}

static int await_daemon_frame(struct usage_observer *self, int64_t interval_ns)
{
    struct attribution_table *table = self->table;
    int64_t warm_ns = table->scan_count == 1 ? table->scan_ns + DAEMON_WARM_UP : 0;
    for (;;) {
        self->is_stopped |= signal_queue_wait(&self->stops, monotonic_ns() + POLL_INTERVAL) != 0;
        int status = latest_values_update(&self->latest);
        bool is_due = status == 0 && attribution_is_due(table, &self->latest, interval_ns) &&
                      (table->meter_is_known || monotonic_ns() > warm_ns);
        if (status < 0 || is_due || self->is_stopped)
            return status;
    }
}

static int scan_after(struct usage_observer *self, int64_t interval_ns)
{
    int status = self->latest.origin == ORIGIN_OWN_SAMPLER ? await_own_frame(self, interval_ns)
                                                           : await_daemon_frame(self, interval_ns);
    if (status == 0)
        attribution_scan(self->table, &self->latest);
    return status;
}

static int observe(struct usage_observer *self, int64_t duration_ns)
{
    /* The first scan is the slowest, and a daemon's newest frame may be a whole period old. So the
     * period starts at the second, and all cgroups and processes are measured for equally long. */
    attribution_scan(self->table, &self->latest);
    attribution_is_due(self->table, &self->latest, 0);
    int status = scan_after(self, 0);
    attribution_restart(self->table);

    int64_t end_ns = self->table->scan_ns + duration_ns, left_ns = duration_ns;
    do {
        if (status == 0)
            status = scan_after(self, left_ns < SCAN_INTERVAL * 3 / 2 ? left_ns : SCAN_INTERVAL);
        left_ns = end_ns - self->table->scan_ns;
    } while (status == 0 && !self->is_stopped && left_ns > 2 * POLL_INTERVAL);
    return status;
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
    struct usage_observer self = {table};
    int status = signal_queue_open(&self.stops, stop_signals());
    if (status < 0)
        return status;
    if ((status = open_meters(&self.latest, sources)) == 0) {
        status = observe(&self, duration_ns);
        latest_values_close(&self.latest);
    }
    signal_queue_close(&self.stops);
    return status;
}
