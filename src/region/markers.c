/* The public calls that mark where a region begins and ends. */
#include "prony/region.h"
#include "region/lifetime.h"
#include "region/results.h"

#include <stdlib.h>
#include <string.h>

__attribute__((constructor)) static void report_at_exit(void)
{
    atexit(results_send_to_stat);
}

static int misuse(int code)
{
    record_misuse();
    return code;
}

/* FNV-1a, seeded with the parent's hash so that it covers the whole path. */
static uint32_t hash_path(const struct thread_region *parent, const char *name)
{
    uint32_t hash = parent->hash ^ 2166136261u;
    for (; *name; name++)
        hash = (hash ^ (unsigned char)*name) * 16777619u;
    return hash;
}

static int find_node(struct thread_state *thread, const char *name, struct thread_region **result)
{
    uint32_t hash = hash_path(thread->innermost, name);
    struct thread_region **bucket = &thread->buckets[(hash ^ hash >> 16) % BUCKETS];
    for (struct thread_region *node = *bucket; (*result = node); node = node->next_in_bucket)
        if (node->hash == hash && node->parent == thread->innermost && !strcmp(node->name, name))
            return 0;

    pthread_mutex_lock(&accounting.lock);
    int status = accounting_add_region(thread, name, result);
    pthread_mutex_unlock(&accounting.lock);
    if (status < 0)
        return status;
    (*result)->hash = hash;
    (*result)->next_in_bucket = *bucket;
    *bucket = *result;
    return 0;
}

static bool is_named(const struct thread_region *node, const char *name)
{
    return node->depth > 0 && strcmp(node->name, name) == 0;
}

int prony_region_begin(const char *name)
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
        owner_add(&node->calls, 1);
    } else if ((status = find_node(thread, name, &node)) == 0) {
        thread_enter(thread, node);
    } else {
        thread->failed_begins = 1;
        return misuse(status);
    }
    return 0;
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
    return misuse(fail(-EINVAL, "'%s' ended while '%s' was open within it", name, inner->name));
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
