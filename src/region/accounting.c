#include "region/accounting.h"

#include "base/clock.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* The minimum weight of a thread, so that threads share equally when all of them sleep. */
#define MIN_WEIGHT 0.001

/* Stopwatches are read one after another, which makes disjoint regions seem to overlap a little. */
#define OVERLAP_TOLERANCE 1.05

struct region_accounting accounting = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void attach(struct thread_state *thread)
{
    thread->detached = false;
    pthread_getcpuclockid(pthread_self(), &thread->cpu_clock);
    thread->cpu_offset_ns -= clock_ns(thread->cpu_clock);
    accounting.thread_count++;
}

struct thread_state *accounting_attach_thread(void)
{
    struct thread_state *thread = accounting.threads;
    while (thread && !thread->detached)
        thread = thread->next;
    if (!thread) {
        if (!(thread = calloc(1, sizeof *thread)))
            return NULL;
        thread->innermost = &thread->root;
        thread->root.region = &accounting.whole_run;
        thread->next = accounting.threads;
        accounting.threads = thread;
    }
    attach(thread);
    return thread;
}

void accounting_detach_thread(struct thread_state *thread)
{
    thread->cpu_offset_ns += clock_ns(thread->cpu_clock);
    thread->detached = true;
    thread->failed_begins = 0;
    accounting.thread_count--;
}

static int find_region(struct region_stats *parent, const char *name, struct region_stats **region)
{
    struct region_stats **link = &parent->first_child;
    while (*link && strcmp((*link)->name, name) != 0)
        link = &(*link)->next_sibling;
    if ((*region = *link))
        return 0;
    if (accounting.region_count == MAX_REGIONS)
        return fail(-E2BIG, "'%s' would be one more than the %d regions that a program may have",
                    name, MAX_REGIONS);

    struct region_stats *added = calloc(1, sizeof *added);
    if (!added || !(added->name = strdup(name))) {
        free(added);
        return fail_no_memory();
    }
    accounting.region_count++;
    *region = *link = added;
    return 0;
}

int accounting_add_region(struct thread_state *thread, const char *name,
                          struct thread_region **result)
{
    struct thread_region *parent = thread->innermost;
    if (!*name || strlen(name) > MAX_REGION_NAME)
        return fail(-EINVAL, "a region's name has 1 to %d bytes", MAX_REGION_NAME);
    if (parent->depth == MAX_REGION_DEPTH)
        return fail(-E2BIG, "'%s' would nest more than %d regions deep", name, MAX_REGION_DEPTH);

    struct region_stats *region;
    int status = find_region(parent->region, name, &region);
    if (status < 0)
        return status;
    struct thread_region *node = calloc(1, sizeof *node);
    if (!node)
        return fail_no_memory();

    text_copy(node->name, sizeof node->name, name);
    node->parent = parent;
    node->depth = parent->depth + 1;
    node->region = region;
    node->next_in_region = region->per_thread;
    node->next_in_thread = thread->root.next_in_thread;
    *result = region->per_thread = thread->root.next_in_thread = node;
    return 0;
}

/* Returns how far a stopwatch has advanced since the last call for this channel. */
static int64_t take_time(struct thread_region *node, enum channel channel, int64_t now_ns)
{
    int64_t ns = stopwatch_ns(node, now_ns) - node->attributed_ns[channel];
    ns = MAX(ns, 0);
    node->attributed_ns[channel] += ns;
    return ns;
}

static void add_gauge(struct region_stats *region, enum channel channel, double value, int64_t ns)
{
    struct channel_total *total = &region->totals[channel];
    if (ns == 0)
        return;
    if (channel == TEMPERATURE)
        total->amount = total->time_ns ? fmax(total->amount, value) : value;
    else
        total->amount += value * (double)ns;
    total->time_ns += ns;
}

static void attribute_gauge(enum channel channel, double value, int64_t now_ns, int64_t interval_ns)
{
    add_gauge(&accounting.whole_run, channel, value, interval_ns);
    for (struct thread_state *thread = accounting.threads; thread; thread = thread->next) {
        if (take_time(&thread->root, channel, now_ns) == 0)
            continue;
        for (struct thread_region *node = thread->root.next_in_thread; node;
             node = node->next_in_thread)
            add_gauge(node->region, channel, value, take_time(node, channel, now_ns));
    }
}

/* Threads are weighted by CPU time, since a blocked thread uses almost no energy. */
static double take_weight(struct thread_state *thread)
{
    int64_t cpu_ns = thread->cpu_offset_ns + (thread->detached ? 0 : clock_ns(thread->cpu_clock));
    thread->cpu_offset_ns -= cpu_ns;
    double covered_ns = (double)thread->covered_ns;
    return fmax(fmin((double)cpu_ns, covered_ns), MIN_WEIGHT * covered_ns);
}

struct energy_interval {
    int64_t end_ns, length_ns;
    bool is_shared;
};

static void add_energy(struct region_stats *region, double joules, int64_t ns,
                       const struct energy_interval *interval)
{
    if (region->interval_end_ns != interval->end_ns) {
        region->interval_end_ns = interval->end_ns;
        region->uncovered_ns = interval->length_ns;
    }
    /* Power is averaged over the wall time in which any thread was in the region. */
    int64_t new_ns = MIN(ns, region->uncovered_ns);
    region->uncovered_ns -= new_ns;
    region->totals[ENERGY].amount += joules;
    region->totals[ENERGY].time_ns += new_ns;
    region->shared_ns += interval->is_shared ? new_ns : 0;
}

static void attribute_to_thread(struct thread_state *thread, double joules,
                                const struct energy_interval *interval)
{
    for (struct thread_region *node = thread->root.next_in_thread; node;
         node = node->next_in_thread) {
        int64_t ns = take_time(node, ENERGY, interval->end_ns);
        if (ns > 0)
            add_energy(node->region, joules * fmin(1, (double)ns / (double)thread->covered_ns), ns,
                       interval);
    }
}

/* The threads together get the fraction of an interval's energy that they spent in regions, capped
 * at all of it. */
static void attribute_energy(double joules, struct energy_interval interval)
{
    double covered_ns = 0, weights = 0;
    add_energy(&accounting.whole_run, joules, interval.length_ns, &interval);
    for (struct thread_state *thread = accounting.threads; thread; thread = thread->next) {
        if ((thread->covered_ns = take_time(&thread->root, ENERGY, interval.end_ns)) == 0)
            continue;
        thread->weight = accounting.threads->next ? take_weight(thread) : 1;
        covered_ns += (double)thread->covered_ns;
        weights += thread->weight;
    }

    double attributed_j = joules * fmin(1, covered_ns / (double)interval.length_ns);
    for (struct thread_state *thread = accounting.threads; thread; thread = thread->next) {
        if (thread->covered_ns == 0)
            continue;
        interval.is_shared = covered_ns > OVERLAP_TOLERANCE * (double)interval.length_ns &&
                             covered_ns > (double)thread->covered_ns;
        attribute_to_thread(thread, attributed_j * thread->weight / weights, &interval);
    }
}

void accounting_attribute(enum channel channel, double reading, int64_t now_ns)
{
    int64_t interval_ns = MAX(now_ns - accounting.attributed_until_ns[channel], 1);
    accounting.attributed_until_ns[channel] = now_ns;
    if (channel == ENERGY)
        attribute_energy(reading,
                         (struct energy_interval){.end_ns = now_ns, .length_ns = interval_ns});
    else
        attribute_gauge(channel, reading, now_ns, interval_ns);
}

void accounting_skip(enum channel channel, int64_t now_ns)
{
    accounting.attributed_until_ns[channel] = now_ns;
    for (struct thread_state *thread = accounting.threads; thread; thread = thread->next) {
        for (struct thread_region *node = &thread->root; node; node = node->next_in_thread) {
            int64_t ns = take_time(node, channel, now_ns);
            node->region->unmetered_ns += channel == ENERGY ? ns : 0;
        }
    }
}

void accounting_restart_energy(int64_t start_ns)
{
    accounting.attributed_until_ns[ENERGY] = start_ns;
    accounting.whole_run.totals[ENERGY] = (struct channel_total){0};
    for (struct thread_state *thread = accounting.threads; thread; thread = thread->next) {
        for (struct thread_region *node = &thread->root; node; node = node->next_in_thread) {
            node->attributed_ns[ENERGY] = 0;
            node->region->totals[ENERGY] = (struct channel_total){0};
            node->region->shared_ns = node->region->unmetered_ns = 0;
        }
    }
}

static void reset_node(struct thread_region *node)
{
    node->stopwatch = 0;
    node->calls = 0;
    for (size_t i = 0; i < MAX_REGION_EVENTS; i++)
        node->counts[i] = node->counts_at_entry[i] = 0;
    memset(node->attributed_ns, 0, sizeof node->attributed_ns);
    memset(node->region->totals, 0, sizeof node->region->totals);
    node->region->shared_ns = node->region->unmetered_ns = 0;
}

void accounting_reset(struct thread_state *survivor)
{
    for (struct thread_state *thread = accounting.threads; thread; thread = thread->next) {
        for (struct thread_region *node = &thread->root; node; node = node->next_in_thread) {
            reset_node(node);
            node->reentries = thread == survivor ? node->reentries : 0;
        }
        memset(thread->counts, 0, sizeof thread->counts);
        thread->cpu_offset_ns = 0;
        if (thread != survivor) {
            thread->innermost = &thread->root;
            thread->failed_begins = 0;
            thread->detached = true;
        }
    }
    memset(accounting.whole_run.totals, 0, sizeof accounting.whole_run.totals);
    accounting.thread_count = 0;
    accounting.misuse_count = 0;
    if (!survivor)
        return;

    attach(survivor);
    int64_t now_ns = monotonic_ns();
    for (struct thread_region *node = survivor->innermost; node && survivor->innermost->depth;
         node = node->parent) {
        node->calls = 1;
        stopwatch_start(node, now_ns);
    }
}

void record_misuse(void)
{
    pthread_mutex_lock(&accounting.lock);
    if (accounting.misuse_count++ == 0)
        text_copy(accounting.first_misuse, sizeof accounting.first_misuse, error_text());
    pthread_mutex_unlock(&accounting.lock);
}
