#include "region/edges.h"

#include "base/clock.h"
#include "machine/counters.h"
#include "prony/region.h"
#include "region/lifetime.h"

#include <string.h>

/* Only the owner adds, so this needs no locked instruction. */
static void add(_Atomic uint64_t *total, uint64_t amount)
{
    atomic_store_explicit(total, atomic_load_explicit(total, memory_order_relaxed) + amount,
                          memory_order_relaxed);
}

static int mistake(int code)
{
    note_mistake();
    return code;
}

static void read_counters(struct tenant *tenant)
{
    const struct count *counts = counters_read(tenant->counters);
    for (size_t i = 0; i < tenant->event_count; i++)
        tenant->counts[i] += counts[i].rise;
}

/* FNV-1a, continued from the parent's, so that it covers the whole path. */
static uint32_t hash_within(const struct stay *parent, const char *name)
{
    uint32_t hash = parent->hash ^ 2166136261u;
    for (; *name; name++)
        hash = (hash ^ (unsigned char)*name) * 16777619u;
    return hash;
}

static int find_stay(struct tenant *tenant, const char *name, struct stay **result)
{
    uint32_t hash = hash_within(tenant->innermost, name);
    struct stay **bucket = &tenant->buckets[(hash ^ hash >> 16) % BUCKETS];
    for (struct stay *stay = *bucket; (*result = stay); stay = stay->next_in_bucket)
        if (stay->hash == hash && stay->parent == tenant->innermost && !strcmp(stay->name, name))
            return 0;

    pthread_mutex_lock(&ledger.lock);
    int status = ledger_add_stay(tenant, name, result);
    pthread_mutex_unlock(&ledger.lock);
    if (status < 0)
        return status;
    (*result)->hash = hash;
    (*result)->next_in_bucket = *bucket;
    *bucket = *result;
    return 0;
}

/* A thread can be cancelled as it reads its counters, so both edges do that outside the region. */
static void enter(struct tenant *tenant, struct stay *stay)
{
    if (tenant->counters) {
        read_counters(tenant);
        memcpy(stay->counts_at_entry, tenant->counts, sizeof tenant->counts);
    }
    add(&stay->calls, 1);
    tenant->innermost = stay;
    int64_t now_ns = monotonic_ns();
    stopwatch_start(stay, now_ns);
    if (stay->depth == 1)
        stopwatch_start(&tenant->anywhere, now_ns);
}

static void leave(struct tenant *tenant)
{
    struct stay *stay = tenant->innermost;
    int64_t now_ns = monotonic_ns();
    stopwatch_stop(stay, now_ns);
    if (stay->depth == 1)
        stopwatch_stop(&tenant->anywhere, now_ns);
    stay->reentries = 0;
    tenant->innermost = stay->parent;
    if (tenant->counters) {
        read_counters(tenant);
        for (size_t i = 0; i < tenant->event_count; i++)
            add(&stay->counts[i], tenant->counts[i] - stay->counts_at_entry[i]);
    }
}

void leave_all_regions(struct tenant *tenant)
{
    while (tenant->innermost->depth > 0)
        leave(tenant);
}

static bool is_named(const struct stay *stay, const char *name)
{
    return stay->depth > 0 && strcmp(stay->name, name) == 0;
}

int prony_region_begin(const char *name)
{
    int status = this_tenant ? 0 : lifetime_join();
    if (status < 0)
        return mistake(status);
    struct tenant *tenant = this_tenant;
    if (tenant->refused > 0) {
        tenant->refused++;
        return fail(-ECANCELED, "the region around this one could not begin");
    }

    struct stay *stay = tenant->innermost;
    name = name ? name : "";
    if (is_named(stay, name)) {
        stay->reentries++;
        add(&stay->calls, 1);
    } else if ((status = find_stay(tenant, name, &stay)) == 0) {
        enter(tenant, stay);
    } else {
        tenant->refused = 1;
        return mistake(status);
    }
    return 0;
}

static void end_innermost(struct tenant *tenant)
{
    if (tenant->innermost->reentries > 0)
        tenant->innermost->reentries--;
    else
        leave(tenant);
}

/* An early return is the usual cause, so an outer region's end is taken to end the inner ones. */
static int end_out_of_turn(struct tenant *tenant, const char *name)
{
    const struct stay *inner = tenant->innermost, *named = inner;
    while (named && !is_named(named, name))
        named = named->parent;
    if (!named)
        return mistake(fail(-EINVAL, "'%.100s' ended, but had not begun in that thread", name));

    while (tenant->innermost != named)
        leave(tenant);
    end_innermost(tenant);
    return mistake(fail(-EINVAL, "'%s' ended while '%s' was open within it", name, inner->name));
}

int prony_region_end(const char *name)
{
    int status = this_tenant ? 0 : lifetime_join();
    if (status < 0)
        return status;
    struct tenant *tenant = this_tenant;
    if (tenant->refused > 0) {
        tenant->refused--;
        return fail(-ECANCELED, "this region could not begin");
    }

    name = name ? name : "";
    if (!is_named(tenant->innermost, name))
        return end_out_of_turn(tenant, name);
    end_innermost(tenant);
    return 0;
}
