#include "live/latest_values.h"

#include "base/text.h"
#include "util/alloc.h"

#include <stdlib.h>

static int compare_names(const void *name, const void *meter)
{
    return strverscmp(name, ((const struct latest_value *)meter)->record.name);
}

static int compare_meters(const void *a, const void *b)
{
    return compare_names(((const struct latest_value *)a)->record.name, b);
}

static const struct latest_value *find(const struct latest_values *latest, const char *name)
{
    return latest->count
               ? bsearch(name, latest->meters, latest->count, sizeof *latest->meters, compare_names)
               : NULL;
}

const struct latest_value *latest_values_find(const struct latest_values *latest, const char *name)
{
    const struct latest_value *meter = find(latest, name);
    return meter && !isnan(meter->value) ? meter : NULL;
}

static bool has_live_daemon(const struct prony_board *board)
{
    const struct prony_meter *meter;
    for (size_t i = 0; board && (meter = prony_board_meter(board, i)); i++)
        if (meter->record.scope != SCOPE_APP && !meter_staleness(meter, 0))
            return true;
    return false;
}

/* A ring that `old` already follows keeps its window, and so its rhythm. */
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

static void list_board(struct latest_values *latest, struct latest_values *old,
                       const struct prony_board *board, bool apps_only)
{
    const struct prony_meter *meter;
    for (size_t i = 0; board && (meter = prony_board_meter(board, i)); i++) {
        bool is_app = meter->record.scope == SCOPE_APP;
        if ((is_app ? !meter->section : apps_only) ||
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
    list_board(latest, &old, latest->watch.board, false);
    list_board(latest, &old, latest->watch.apps, true);
    if (latest->count > 0)
        qsort(latest->meters, latest->count, sizeof *latest->meters, compare_meters);
    free_lists(&old);
    latest->list_version++;
}

/* A new daemon numbers the cores and packages that are online now. */
static int find_machine(struct latest_values *latest)
{
    machine_close(&latest->daemons_machine);
    latest->daemons_machine = (struct machine){0};
    latest->machine = latest->watch.sampler ? &latest->watch.machine : &latest->daemons_machine;
    return latest->watch.sampler ? 0 : machine_open(&latest->daemons_machine);
}

static int attach(struct latest_values *latest)
{
    int status = watch_open(&latest->watch, &latest->request);
    if (status < 0 || (status = find_machine(latest)) < 0)
        return status;
    latest->daemon_seen = !latest->watch.sampler || has_live_daemon(latest->watch.apps);
    list_meters(latest);
    return 0;
}

static int follow_writers(struct latest_values *latest)
{
    struct watch *watch = &latest->watch;
    int changed = watch_refresh(watch);
    if (changed <= 0)
        return changed;

    bool daemon_lives = has_live_daemon(watch->sampler ? watch->apps : watch->board);
    bool is_new = daemon_lives && !latest->daemon_seen;
    latest->daemon_seen = daemon_lives;
    if (is_new && watch->sampler) {
        watch_close(watch);
        return attach(latest);
    }
    list_meters(latest);
    return is_new ? find_machine(latest) : 0;
}

static double value_of(struct latest_value *meter)
{
    const struct window *window = meter->window;
    if (!window || window->stale || !window->has_values)
        return NAN;
    double value = window->columns[meter->column].value;
    if (meter->record.kind != PRONY_COUNTER || isnan(value))
        return value;
    if (meter->new_writer)
        meter->offset = meter->total - value;
    meter->new_writer = false;
    return meter->total = fmax(meter->total, meter->offset + value);
}

static enum values_origin origin_of(const struct latest_values *latest)
{
    if (latest->watch.sampler)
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
        changed |= window_advance(latest->windows[i], latest->grain_ns);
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

int latest_values_open(struct latest_values *latest, const struct watch_request *request,
                       int64_t grain_ns)
{
    *latest = (struct latest_values){.request = *request, .grain_ns = grain_ns};
    int status = attach(latest);
    if (status < 0 || (status = latest_values_update(latest)) < 0)
        latest_values_close(latest);
    return status;
}

void latest_values_close(struct latest_values *latest)
{
    free_lists(latest);
    machine_close(&latest->daemons_machine);
    watch_close(&latest->watch);
    *latest = (struct latest_values){0};
}
