#include "live/latest_values.h"

#include "base/text.h"
#include "live/connect.h"
#include "util/alloc.h"

#include <stdlib.h>

static const struct latest_value *find(const struct latest_values *latest, const char *name)
{
    return latest->count ? bsearch(name, latest->meters, latest->count, sizeof *latest->meters,
                                   compare_meter_names)
                         : NULL;
}

const struct latest_value *latest_values_find(const struct latest_values *latest, const char *name)
{
    const struct latest_value *meter = find(latest, name);
    return meter && !isnan(meter->value) ? meter : NULL;
}

/* A ring that `old` already follows keeps its window, and so its timing. */
static struct window *window_for(struct latest_values *latest, struct latest_values *old,
                                 const struct prony_meter *meter)
{
    for (size_t i = latest->window_count; i-- > 0;)
        if (window_covers(latest->windows[i], meter))
            return latest->windows[i];

    struct window **place = PUSH(latest->windows, latest->window_count);
    for (size_t i = 0; i < old->window_count; i++) {
        if (window_covers(old->windows[i], meter)) {
            *place = old->windows[i];
            (*place)->meter = meter;
            old->windows[i] = old->windows[--old->window_count];
            return *place;
        }
    }
    return *place = window_open(meter);
}

static void add_meters(struct latest_values *latest, struct latest_values *old)
{
    const struct prony_meter *meter;
    for (size_t at = 0; (meter = connection_next_meter(&latest->connection, &at));) {
        bool is_app = meter->record.scope == SCOPE_APP;
        if ((is_app && !meter->section) ||
            !matches_globs(latest->request.sources.globs, meter->record.name))
            continue;

        struct latest_value *entry = PUSH(latest->meters, latest->count);
        *entry = (struct latest_value){
            .record = meter->record,
            .value = NAN,
            .window = meter->section ? window_for(latest, old, meter) : NULL,
            .column = meter->column,
        };
        const struct latest_value *before = is_app ? NULL : find(old, meter->record.name);
        if (before) {
            entry->total = before->total;
            entry->offset = before->offset;
            entry->new_writer = before->new_writer || before->window != entry->window;
        }
    }
}

static void free_lists(struct latest_values *latest)
{
    for (size_t i = 0; i < latest->window_count; i++)
        window_close(latest->windows[i]);
    free(latest->windows);
    free(latest->meters);
}

static void list_meters(struct latest_values *latest)
{
    struct latest_values old = *latest;
    latest->meters = NULL;
    latest->windows = NULL;
    latest->count = latest->window_count = 0;
    add_meters(latest, &old);
    if (latest->count > 0)
        qsort(latest->meters, latest->count, sizeof *latest->meters, compare_meter_names);
    free_lists(&old);
    latest->list_version++;
}

static int attach(struct latest_values *latest)
{
    struct connection *connection = &latest->connection;
    int status = connect_and_report(connection, &latest->request);
    if (status < 0 || (status = connection_open_machine(connection)) < 0)
        return status;
    latest->machine = connection->machine;
    latest->daemon_seen = connection_sees_daemon(connection);
    list_meters(latest);
    return 0;
}

/* A daemon replaces its section without a visible pause when a CPU first comes online. */
static bool has_new_cpu(const struct latest_values *latest)
{
    for (size_t i = 0; i < latest->count; i++) {
        const struct meter_record *record = &latest->meters[i].record;
        if (record->scope == SCOPE_CPU && !machine_cpu(latest->machine, record->scope_index))
            return true;
    }
    return false;
}

static int follow_writers(struct latest_values *latest)
{
    struct connection *connection = &latest->connection;
    int changed = connection_refresh(connection);
    if (changed <= 0)
        return changed;

    bool daemon_lives = connection_sees_daemon(connection);
    bool is_new = daemon_lives && !latest->daemon_seen;
    latest->daemon_seen = daemon_lives;
    if (is_new && connection->sampler) {
        connection_close(connection);
        return attach(latest);
    }
    list_meters(latest);
    return is_new || has_new_cpu(latest) ? connection_open_machine(connection) : 0;
}

static double value_of(struct latest_value *meter)
{
    const struct window *window = meter->window;
    if (!window || window->stale || !window->has_values)
        return NAN;
    double value = window->values[meter->column];
    if (meter->record.kind != PRONY_COUNTER || isnan(value))
        return value;
    if (meter->new_writer)
        meter->offset = meter->total - value;
    meter->new_writer = false;
    return meter->total = fmax(meter->total, meter->offset + value);
}

static enum values_origin origin_of(const struct latest_values *latest)
{
    if (latest->connection.sampler)
        return ORIGIN_OWN_SAMPLER;
    bool any = false, fresh = false;
    for (size_t i = 0; i < latest->window_count; i++) {
        const struct window *window = latest->windows[i];
        if (window->meter->record.scope != SCOPE_APP) {
            any = true;
            fresh |= !window->stale;
        }
    }
    return (any ? fresh : latest->daemon_seen) ? ORIGIN_DAEMON : ORIGIN_SILENT_DAEMON;
}

int latest_values_update(struct latest_values *latest)
{
    uint64_t list_version = latest->list_version;
    int status = follow_writers(latest);
    if (status < 0)
        return status;

    bool changed = latest->list_version != list_version;
    for (size_t i = 0; i < latest->window_count; i++)
        changed |= window_advance(latest->windows[i], latest->window_ns);
    enum values_origin origin = origin_of(latest);
    changed |= origin != latest->origin;
    latest->origin = origin;
    latest->value_version += changed;
    for (size_t i = 0; changed && i < latest->count; i++)
        latest->meters[i].value = value_of(&latest->meters[i]);
    return 0;
}

bool latest_values_are_ready(const struct latest_values *latest)
{
    for (size_t i = 0; i < latest->window_count; i++)
        if (!latest->windows[i]->has_values && latest->windows[i]->meter->record.scope != SCOPE_APP)
            return false;
    return true;
}

int latest_values_open(struct latest_values *latest, const struct connection_options *request,
                       int64_t window_ns)
{
    *latest = (struct latest_values){.request = *request, .window_ns = window_ns};
    int status = attach(latest);
    if (status < 0 || (status = latest_values_update(latest)) < 0)
        latest_values_close(latest);
    return status;
}

void latest_values_close(struct latest_values *latest)
{
    free_lists(latest);
    connection_close(&latest->connection);
    *latest = (struct latest_values){0};
}
