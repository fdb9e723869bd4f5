/* The public calls that mark where a region begins and ends. */
#include "prony/region.h"
#include "region/edges.h"
#include "region/lifetime.h"

#include <stdlib.h>
#include <string.h>

__attribute__((constructor)) static void report_at_exit(void)
{
    atexit(prony_regions_send);
}

static int misuse(int code)
{
    record_misuse();
    return code;
}

static int find_node(struct thread_state *thread, const char *name, struct thread_region **result)
{
    struct thread_region *outer = thread->innermost;
    bool joins_team = outer == &thread->root && !thread->is_main && accounting.nests_threads;
    struct region_stats *parent = joins_team ? team_parent_of(name) : outer->region;
    uint32_t hash = hash_path(parent, name);
    struct thread_region **bucket = &thread->buckets[hash % BUCKETS];
    for (struct thread_region *node = *bucket; (*result = node); node = node->next_in_bucket)
        if (node->hash == hash && node->parent == outer && node->region->parent == parent &&
            strcmp(node->region->name, name) == 0)
            return 0;

    pthread_mutex_lock(&accounting.lock);
    int status = accounting_add_region(thread, parent, name, result);
    pthread_mutex_unlock(&accounting.lock);
    if (status < 0)
        return status;
    (*result)->next_in_bucket = *bucket;
    *bucket = *result;
    return 0;
}

static bool is_named(const struct thread_region *node, const char *name)
{
    return node->parent && strcmp(node->region->name, name) == 0;
}

static int begin(const char *name, uint64_t calls)
{
    int status = this_thread ? 0 : lifetime_attach_thread();
    if (status < 0)
        return misuse(status);
    struct thread_state *thread = this_thread;
    if (thread->failed_begins > 0) {
        thread->failed_begins++;
        return fail(-ECANCELED, "the region around this one could not begin");
    }

    struct thread_region *node = thread->innermost;
    name = name ? name : "";
    if (is_named(node, name)) {
        node->reentries++;
    } else if ((status = find_node(thread, name, &node)) == 0) {
        thread_enter(thread, node);
    } else {
        thread->failed_begins = 1;
        return misuse(status);
    }
    owner_add(&node->calls, calls);
    return 0;
}

int prony_region_begin(const char *name)
{
    return begin(name, 1);
}

int prony_region_resume(const char *name)
{
    return begin(name, 0);
}

void prony_region_note_mistake(const char *message)
{
    error_set("%s", message ? message : "");
    record_misuse();
}

static void end_innermost(struct thread_state *thread)
{
    if (thread->innermost->reentries > 0)
        thread->innermost->reentries--;
    else
        thread_leave(thread);
}

/* Ending an outer region also ends the inner ones, since the usual cause is an early return. */
static int end_out_of_order(struct thread_state *thread, const char *name)
{
    const struct thread_region *inner = thread->innermost, *named = inner;
    while (named && !is_named(named, name))
        named = named->parent;
    if (!named)
        return misuse(fail(-EINVAL, "'%.100s' ended, but had not begun in that thread", name));

    while (thread->innermost != named)
        thread_leave(thread);
    end_innermost(thread);
    return misuse(
        fail(-EINVAL, "'%s' ended while '%s' was open within it", name, inner->region->name));
}

int prony_region_end(const char *name)
{
    int status = this_thread ? 0 : lifetime_attach_thread();
    if (status < 0)
        return status;
    struct thread_state *thread = this_thread;
    if (thread->failed_begins > 0) {
        thread->failed_begins--;
        return fail(-ECANCELED, "this region could not begin");
    }

    name = name ? name : "";
    if (!is_named(thread->innermost, name))
        return end_out_of_order(thread, name);
    end_innermost(thread);
    return 0;
}
