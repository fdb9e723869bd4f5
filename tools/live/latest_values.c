#include "live/latest_values.h"

#include "base/text.h"
#include "util/alloc.h"

#include <stdlib.h>

static int compare_names(const void *name, const void *meter)
{
    return strverscmp(name, ((const struct digest_meter *)meter)->record.name);
}

static int compare_meters(const void *a, const void *b)
{
    return compare_names(((const struct digest_meter *)a)->record.name, b);
}

static const struct digest_meter *find(const struct digest *digest, const char *name)
{
    return digest->count
               ? bsearch(name, digest->meters, digest->count, sizeof *digest->meters, compare_names)
               : NULL;
}

const struct digest_meter *digest_find(const struct digest *digest, const char *name)
{
    const struct digest_meter *meter = find(digest, name);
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
static struct window *window_for(struct digest *digest, struct digest *old,
                                 const struct prony_meter *meter)
{
    for (size_t i = digest->window_count; i-- > 0;)
        if (window_covers(digest->windows[i], meter))
            return digest->windows[i];

    struct window **place = PUSH(digest->windows, digest->window_count);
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

static void list_board(struct digest *digest, struct digest *old, const struct prony_board *board,
                       bool apps_only)
{
    const struct prony_meter *meter;
    for (size_t i = 0; board && (meter = prony_board_meter(board, i)); i++) {
        bool is_app = meter->record.scope == SCOPE_APP;
        if ((is_app ? !meter->section : apps_only) ||
            !matches_globs(digest->request.sources.globs, meter->record.name))
            continue;

        struct digest_meter *entry = PUSH(digest->meters, digest->count);
        *entry = (struct digest_meter){
            .record = meter->record,
            .value = NAN,
            .window = meter->section ? window_for(digest, old, meter) : NULL,
            .column = meter->column,
        };
        const struct digest_meter *before = is_app ? NULL : find(old, meter->record.name);
        if (before) {
            entry->total = before->total;
            entry->offset = before->offset;
            entry->new_writer = before->new_writer || before->window != entry->window;
        }
    }
}

static void free_lists(struct digest *digest)
{
    for (size_t i = 0; i < digest->window_count; i++)
        window_close(digest->windows[i]);
    free(digest->windows);
    free(digest->meters);
}

static void list_meters(struct digest *digest)
{
    struct digest old = *digest;
    digest->meters = NULL;
    digest->windows = NULL;
    digest->count = digest->window_count = 0;
    list_board(digest, &old, digest->watch.board, false);
    list_board(digest, &old, digest->watch.apps, true);
    if (digest->count > 0)
        qsort(digest->meters, digest->count, sizeof *digest->meters, compare_meters);
    free_lists(&old);
    digest->list_version++;
}

/* A new daemon numbers the cores and packages that are online now. */
static int find_machine(struct digest *digest)
{
    machine_close(&digest->daemons_machine);
    digest->daemons_machine = (struct machine){0};
    digest->machine = digest->watch.sampler ? &digest->watch.machine : &digest->daemons_machine;
    return digest->watch.sampler ? 0 : machine_open(&digest->daemons_machine);
}

static int attach(struct digest *digest)
{
    int status = watch_open(&digest->watch, &digest->request);
    if (status < 0 || (status = find_machine(digest)) < 0)
        return status;
    digest->daemon_seen = !digest->watch.sampler || has_live_daemon(digest->watch.apps);
    list_meters(digest);
    return 0;
}

static int follow_writers(struct digest *digest)
{
    struct watch *watch = &digest->watch;
    int changed = watch_refresh(watch);
    if (changed <= 0)
        return changed;

    bool daemon_lives = has_live_daemon(watch->sampler ? watch->apps : watch->board);
    bool is_new = daemon_lives && !digest->daemon_seen;
    digest->daemon_seen = daemon_lives;
    if (is_new && watch->sampler) {
        watch_close(watch);
        return attach(digest);
    }
    list_meters(digest);
    return is_new ? find_machine(digest) : 0;
}

static double value_of(struct digest_meter *meter)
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

static enum digest_origin origin_of(const struct digest *digest)
{
    if (digest->watch.sampler)
        return ORIGIN_OWN_SAMPLER;
    bool any = false, fresh = false;
    for (size_t i = 0; i < digest->window_count; i++) {
        const struct window *window = digest->windows[i];
        if (window->meter->record.scope != SCOPE_APP) {
            any = true;
            fresh |= !window->stale;
        }
    }
    return (any ? fresh : digest->daemon_seen) ? ORIGIN_DAEMON : ORIGIN_SILENT_DAEMON;
}

int digest_update(struct digest *digest)
{
    uint64_t list_version = digest->list_version;
    int status = follow_writers(digest);
    if (status < 0)
        return status;

    bool changed = digest->list_version != list_version;
    for (size_t i = 0; i < digest->window_count; i++)
        changed |= window_advance(digest->windows[i], digest->grain_ns);
    enum digest_origin origin = origin_of(digest);
    changed |= origin != digest->origin;
    digest->origin = origin;
    digest->value_version += changed;
    for (size_t i = 0; changed && i < digest->count; i++)
        digest->meters[i].value = value_of(&digest->meters[i]);
    return 0;
}

bool digest_is_ready(const struct digest *digest)
{
    for (size_t i = 0; i < digest->window_count; i++)
        if (!digest->windows[i]->has_values && digest->windows[i]->meter->record.scope != SCOPE_APP)
            return false;
    return true;
}

int digest_open(struct digest *digest, const struct watch_request *request, int64_t grain_ns)
{
    *digest = (struct digest){.request = *request, .grain_ns = grain_ns};
    int status = attach(digest);
    if (status < 0 || (status = digest_update(digest)) < 0)
        digest_close(digest);
    return status;
}

void digest_close(struct digest *digest)
{
    free_lists(digest);
    machine_close(&digest->daemons_machine);
    watch_close(&digest->watch);
    *digest = (struct digest){0};
}
