#include "region/accounting.h"

#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Beyond this many, a new thread adds to the figures of one that has ended. */
enum { MAX_SEPARATE_THREADS = 256 };

struct region_accounting accounting = {.lock = PTHREAD_MUTEX_INITIALIZER,
                                       .outer_region = &accounting.whole_run};

static void attach(struct thread_state *thread)
{
    thread->detached = false;
    thread->label.tid = gettid();
    thread->is_main = thread->label.tid == getpid();
    if (thread->is_main)
        thread->label = (struct thread_label){.tid = thread->label.tid};
    pthread_getcpuclockid(pthread_self(), &thread->cpu_clock);
    thread->cpu_ns = thread->taken_cpu_ns = thread->edge_cpu_ns = clock_ns(thread->cpu_clock);
    thread->cpu_read_at_ns = 0;
    accounting.thread_count++;
}

/* An OpenMP runtime replaces its threads as the team's size changes, under the same numbers. */
static struct thread_state *find_reusable_state(struct thread_label label)
{
    bool is_full = accounting.state_count >= MAX_SEPARATE_THREADS && gettid() != getpid();
    for (struct thread_state *thread = accounting.threads; thread; thread = thread->next)
        if (thread->detached && !thread->is_main &&
            (label.is_openmp ? same_thread(thread->label, label) : is_full))
            return thread;
    return NULL;
}

struct thread_state *accounting_attach_thread(struct thread_label label)
{
    struct thread_state *thread = find_reusable_state(label);
    if (!thread) {
        if (!(thread = calloc(1, sizeof *thread)))
            return NULL;
        thread->innermost = &thread->root;
        thread->root.region = &accounting.whole_run;
        thread->label = label;
        if (!label.is_openmp && gettid() != getpid())
            thread->label.number = ++accounting.thread_number;
        thread->next = accounting.threads;
        accounting.threads = thread;
        accounting.state_count++;
    }
    attach(thread);
    return thread;
}

void accounting_detach_thread(struct thread_state *thread)
{
    thread->cpu_ns = clock_ns(thread->cpu_clock);
    thread->detached = true;
    thread->failed_begins = 0;
    accounting.thread_count--;
}

static int find_region(struct region_stats *parent, const char *name, struct region_stats **result)
{
    uint32_t hash = hash_path(parent, name);
    struct region_stats **bucket = &accounting.buckets[hash % MAX_REGIONS];
    for (struct region_stats *region = *bucket; (*result = region); region = region->next_in_bucket)
        if (region->parent == parent && strcmp(region->name, name) == 0)
            return 0;
    if (accounting.region_count == MAX_REGIONS)
        return fail(-E2BIG, "'%s' would be one more than the %d regions that a program may have",
                    name, MAX_REGIONS);

    struct region_stats *added = calloc(1, sizeof *added);
    if (!added)
        return fail_no_memory();
    text_copy(added->name, sizeof added->name, name);
    added->parent = parent;
    added->hash = hash;
    added->depth = parent->depth + 1;
    added->index = accounting.region_count++;
    added->next_in_bucket = *bucket;
    *result = *bucket = accounting.regions[added->index] = added;
    return 0;
}

int accounting_add_region(struct thread_state *thread, struct region_stats *parent,
                          const char *name, struct thread_region **result)
{
    if (!*name || strlen(name) > MAX_REGION_NAME)
        return fail(-EINVAL, "a region's name has 1 to %d bytes", MAX_REGION_NAME);
    if (parent->depth == MAX_REGION_DEPTH)
        return fail(-E2BIG, "'%s' would nest more than %d regions deep", name, MAX_REGION_DEPTH);

    struct region_stats *region;
    int status = find_region(parent, name, &region);
    if (status < 0)
        return status;
    struct thread_region *node = calloc(1, sizeof *node);
    if (!node)
        return fail_no_memory();

    if (!thread->is_main)
        region->is_in_team = true;
    node->parent = thread->innermost;
    node->hash = region->hash;
    node->region = region;
    node->thread = thread;
    node->next_in_region = region->per_thread;
    node->next_in_thread = thread->root.next_in_thread;
    *result = region->per_thread = thread->root.next_in_thread = node;
    return 0;
}

/* Each region in turn, then the whole run, then NULL. */
static struct region_stats *region_or_run(size_t index)
{
    if (index == accounting.region_count)
        return &accounting.whole_run;
    return index < accounting.region_count ? accounting.regions[index] : NULL;
}

/* Returns how a region's usage has grown since the last call for this channel. */
static struct region_usage take_usage(struct region_stats *region, enum channel channel)
{
    struct region_usage *taken = &region->attributed[channel];
    return (struct region_usage){advance_mark(&taken->wall_ns, region->usage.wall_ns),
                                 advance_mark(&taken->share_ns, region->usage.share_ns),
                                 advance_mark(&taken->cpu_ns, region->usage.cpu_ns)};
}

double energy_weight(struct region_usage usage)
{
    return (double)usage.cpu_ns + accounting.idle_weight * (double)usage.share_ns;
}

static void add_energy(struct region_stats *region, double joules, int64_t wall_ns)
{
    region->totals[ENERGY].amount += joules;
    region->totals[ENERGY].time_ns += wall_ns;
}

double accounting_attribute_energy(double joules)
{
    struct region_usage run = take_usage(&accounting.whole_run, ENERGY);
    double rate = energy_weight(run) > 0 ? joules / energy_weight(run) : 0;
    add_energy(&accounting.whole_run, joules, run.wall_ns);
    for (size_t i = 0; i < accounting.region_count; i++) {
        struct region_usage usage = take_usage(accounting.regions[i], ENERGY);
        add_energy(accounting.regions[i], fmin(joules, rate * energy_weight(usage)), usage.wall_ns);
    }
    return rate;
}

void accounting_attribute_gpu_energy(double joules)
{
    struct region_usage run = take_usage(&accounting.whole_run, GPU_ENERGY);
    struct region_stats *region;
    for (size_t i = 0; run.share_ns > 0 && (region = region_or_run(i)); i++) {
        struct region_usage usage =
            region == &accounting.whole_run ? run : take_usage(region, GPU_ENERGY);
        struct channel_total *total = &region->totals[GPU_ENERGY];
        total->amount += joules * fmin(1, (double)usage.share_ns / (double)run.share_ns);
        total->time_ns += usage.wall_ns;
    }
}

void accounting_attribute_gauge(enum channel channel, double value)
{
    struct region_stats *region;
    for (size_t i = 0; (region = region_or_run(i)); i++) {
        struct channel_total *total = &region->totals[channel];
        int64_t ns = take_usage(region, channel).wall_ns;
        if (ns == 0)
            continue;
        if (channel == TEMPERATURE)
            total->amount = total->time_ns ? fmax(total->amount, value) : value;
        else
            total->amount += value * (double)ns;
        total->time_ns += ns;
    }
}

void accounting_skip(enum channel channel)
{
    struct region_stats *region;
    for (size_t i = 0; (region = region_or_run(i)); i++) {
        int64_t ns = take_usage(region, channel).wall_ns;
        region->unmetered_ns += channel == ENERGY ? ns : 0;
    }
}

void accounting_restart_energy(void)
{
    struct region_stats *region;
    for (size_t i = 0; (region = region_or_run(i)); i++) {
        region->attributed[ENERGY] = (struct region_usage){0};
        region->totals[ENERGY] = (struct channel_total){0};
        region->unmetered_ns = 0;
    }
}

static void reset_region(struct region_stats *region)
{
    region->usage = (struct region_usage){0};
    memset(region->attributed, 0, sizeof region->attributed);
    memset(region->totals, 0, sizeof region->totals);
    region->unmetered_ns = region->first_ns = region->last_ns = 0;
    region->was_open = region->is_inherited = false;
    region->is_in_team = false;
}

static void reset_thread(struct thread_state *thread, bool survives)
{
    for (struct thread_region *node = &thread->root; node; node = node->next_in_thread) {
        node->wall.word = node->wall.taken_ns = 0;
        node->cpu.word = node->cpu.taken_ns = 0;
        node->calls = 0;
        node->reentries = survives ? node->reentries : 0;
        for (size_t i = 0; i < MAX_REGION_EVENTS; i++)
            node->counts[i] = node->counts_at_entry[i] = 0;
    }
    memset(thread->counts, 0, sizeof thread->counts);
    thread->cpu_ns = thread->taken_cpu_ns = 0;
    if (!survives) {
        thread->innermost = &thread->root;
        thread->failed_begins = 0;
        thread->detached = true;
    }
}

static void reopen_regions(struct thread_state *thread)
{
    int64_t now_ns = monotonic_ns();
    accounting.outer_region = thread->innermost->region;
    for (struct thread_region *node = thread->innermost; node; node = node->parent) {
        node->calls = 1;
        node->region->is_inherited = true;
        stopwatch_start(&node->wall, now_ns);
        stopwatch_start(&node->cpu, thread->cpu_ns);
    }
}

void accounting_reset(struct thread_state *survivor)
{
    struct region_stats *region;
    for (size_t i = 0; (region = region_or_run(i)); i++)
        reset_region(region);
    for (struct thread_state *thread = accounting.threads; thread; thread = thread->next)
        reset_thread(thread, thread == survivor);
    accounting.outer_region = &accounting.whole_run;
    accounting.thread_count = 0;
    accounting.misuse_count = 0;
    if (survivor)
        attach(survivor);
    if (survivor && survivor->innermost != &survivor->root)
        reopen_regions(survivor);
}

void record_misuse(void)
{
    pthread_mutex_lock(&accounting.lock);
    if (accounting.misuse_count++ == 0)
        text_copy(accounting.first_misuse, sizeof accounting.first_misuse, error_text());
    pthread_mutex_unlock(&accounting.lock);
}
