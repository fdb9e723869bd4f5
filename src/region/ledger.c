#include "region/ledger.h"

#include "base/clock.h"
#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* Where every thread sleeps, they share equally. */
#define ASLEEP_WEIGHT 0.001

/* Stopwatches are read one after another, so those that never ran together may seem to a little. */
#define OVERLAP_SLACK 1.05

struct ledger ledger = {.lock = PTHREAD_MUTEX_INITIALIZER};

static void move_in(struct tenant *tenant)
{
    tenant->vacant = false;
    pthread_getcpuclockid(pthread_self(), &tenant->cpu_clock);
    tenant->cpu_offset_ns -= clock_ns(tenant->cpu_clock);
    ledger.tenant_count++;
}

struct tenant *ledger_admit(void)
{
    struct tenant *tenant = ledger.tenants;
    while (tenant && !tenant->vacant)
        tenant = tenant->next;
    if (!tenant) {
        if (!(tenant = calloc(1, sizeof *tenant)))
            return NULL;
        tenant->innermost = &tenant->anywhere;
        tenant->anywhere.region = &ledger.whole;
        tenant->next = ledger.tenants;
        ledger.tenants = tenant;
    }
    move_in(tenant);
    return tenant;
}

void ledger_vacate(struct tenant *tenant)
{
    tenant->cpu_offset_ns += clock_ns(tenant->cpu_clock);
    tenant->vacant = true;
    tenant->refused = 0;
    ledger.tenant_count--;
}

static int find_region(struct region *parent, const char *name, struct region **region)
{
    struct region **link = &parent->first_child;
    while (*link && strcmp((*link)->name, name) != 0)
        link = &(*link)->next_sibling;
    if ((*region = *link))
        return 0;
    if (ledger.region_count == MAX_REGIONS)
        return fail(-E2BIG, "'%s' would be one more than the %d regions that a program may have",
                    name, MAX_REGIONS);

    struct region *added = calloc(1, sizeof *added);
    if (!added || !(added->name = strdup(name))) {
        free(added);
        return fail_no_memory();
    }
    ledger.region_count++;
    *region = *link = added;
    return 0;
}

int ledger_add_stay(struct tenant *tenant, const char *name, struct stay **result)
{
    struct stay *parent = tenant->innermost;
    if (!*name || strlen(name) > LONGEST_NAME)
        return fail(-EINVAL, "a region's name has 1 to %d bytes", LONGEST_NAME);
    if (parent->depth == DEEPEST)
        return fail(-E2BIG, "'%s' would nest more than %d regions deep", name, DEEPEST);

    struct region *region;
    int status = find_region(parent->region, name, &region);
    if (status < 0)
        return status;
    struct stay *stay = calloc(1, sizeof *stay);
    if (!stay)
        return fail_no_memory();

    text_copy(stay->name, sizeof stay->name, name);
    stay->parent = parent;
    stay->depth = parent->depth + 1;
    stay->region = region;
    stay->next_in_region = region->stays;
    stay->next_in_thread = tenant->anywhere.next_in_thread;
    *result = region->stays = tenant->anywhere.next_in_thread = stay;
    return 0;
}

/* How far a stopwatch has moved since this channel last looked. */
static int64_t take_time(struct stay *stay, enum channel channel, int64_t now_ns)
{
    int64_t ns = stopwatch_ns(stay, now_ns) - stay->credited_ns[channel];
    ns = ns > 0 ? ns : 0;
    stay->credited_ns[channel] += ns;
    return ns;
}

static void credit_level(struct region *region, enum channel channel, double level, int64_t ns)
{
    struct credit *credit = &region->credits[channel];
    if (ns == 0)
        return;
    if (channel == HEAT)
        credit->amount = credit->time_ns ? fmax(credit->amount, level) : level;
    else
        credit->amount += level * (double)ns;
    credit->time_ns += ns;
}

static void settle_level(enum channel channel, double level, int64_t now_ns, int64_t slice_ns)
{
    credit_level(&ledger.whole, channel, level, slice_ns);
    for (struct tenant *tenant = ledger.tenants; tenant; tenant = tenant->next) {
        if (take_time(&tenant->anywhere, channel, now_ns) == 0)
            continue;
        for (struct stay *stay = tenant->anywhere.next_in_thread; stay; stay = stay->next_in_thread)
            credit_level(stay->region, channel, level, take_time(stay, channel, now_ns));
    }
}

/* A thread that waits draws next to nothing, so it has little claim beside one that works. */
static double take_claim(struct tenant *tenant)
{
    int64_t cpu_ns = tenant->cpu_offset_ns + (tenant->vacant ? 0 : clock_ns(tenant->cpu_clock));
    tenant->cpu_offset_ns -= cpu_ns;
    double covered_ns = (double)tenant->covered_ns;
    return fmax(fmin((double)cpu_ns, covered_ns), ASLEEP_WEIGHT * covered_ns);
}

struct slice {
    int64_t end_ns, length_ns;
    bool is_shared;
};

static void credit_energy(struct region *region, double joules, int64_t ns,
                          const struct slice *slice)
{
    if (region->slice_end_ns != slice->end_ns) {
        region->slice_end_ns = slice->end_ns;
        region->slice_spare_ns = slice->length_ns;
    }
    /* Power is over the time for which any thread was within, not over each thread's time. */
    int64_t new_ns = ns < region->slice_spare_ns ? ns : region->slice_spare_ns;
    region->slice_spare_ns -= new_ns;
    region->credits[ENERGY].amount += joules;
    region->credits[ENERGY].time_ns += new_ns;
    region->shared_ns += slice->is_shared ? new_ns : 0;
}

static void pay_tenant(struct tenant *tenant, double joules, const struct slice *slice)
{
    for (struct stay *stay = tenant->anywhere.next_in_thread; stay; stay = stay->next_in_thread) {
        int64_t ns = take_time(stay, ENERGY, slice->end_ns);
        if (ns > 0)
            credit_energy(stay->region, joules * fmin(1, (double)ns / (double)tenant->covered_ns),
                          ns, slice);
    }
}

/* The threads earn as much of a slice's energy as they covered of its time, and never more than
 * all of it, however many they are. */
static void settle_energy(double joules, struct slice slice)
{
    double covered_ns = 0, claims = 0;
    credit_energy(&ledger.whole, joules, slice.length_ns, &slice);
    for (struct tenant *tenant = ledger.tenants; tenant; tenant = tenant->next) {
        if ((tenant->covered_ns = take_time(&tenant->anywhere, ENERGY, slice.end_ns)) == 0)
            continue;
        tenant->claim = ledger.tenants->next ? take_claim(tenant) : 1;
        covered_ns += (double)tenant->covered_ns;
        claims += tenant->claim;
    }

    double earned = joules * fmin(1, covered_ns / (double)slice.length_ns);
    for (struct tenant *tenant = ledger.tenants; tenant; tenant = tenant->next) {
        if (tenant->covered_ns == 0)
            continue;
        slice.is_shared = covered_ns > OVERLAP_SLACK * (double)slice.length_ns &&
                          covered_ns > (double)tenant->covered_ns;
        pay_tenant(tenant, earned * tenant->claim / claims, &slice);
    }
}

void ledger_settle(enum channel channel, double reading, int64_t now_ns)
{
    int64_t slice_ns = now_ns - ledger.settled_at_ns[channel];
    slice_ns = slice_ns > 0 ? slice_ns : 1;
    ledger.settled_at_ns[channel] = now_ns;
    if (channel == ENERGY)
        settle_energy(reading, (struct slice){.end_ns = now_ns, .length_ns = slice_ns});
    else
        settle_level(channel, reading, now_ns, slice_ns);
}

void ledger_skip(enum channel channel, int64_t now_ns)
{
    ledger.settled_at_ns[channel] = now_ns;
    for (struct tenant *tenant = ledger.tenants; tenant; tenant = tenant->next) {
        for (struct stay *stay = &tenant->anywhere; stay; stay = stay->next_in_thread) {
            int64_t ns = take_time(stay, channel, now_ns);
            stay->region->unmetered_ns += channel == ENERGY ? ns : 0;
        }
    }
}

static void zero_stay(struct stay *stay)
{
    stay->stopwatch = 0;
    stay->calls = 0;
    for (size_t i = 0; i < MAX_REGION_EVENTS; i++)
        stay->counts[i] = stay->counts_at_entry[i] = 0;
    memset(stay->credited_ns, 0, sizeof stay->credited_ns);
    memset(stay->region->credits, 0, sizeof stay->region->credits);
    stay->region->shared_ns = stay->region->unmetered_ns = 0;
}

void ledger_restart(struct tenant *survivor)
{
    for (struct tenant *tenant = ledger.tenants; tenant; tenant = tenant->next) {
        for (struct stay *stay = &tenant->anywhere; stay; stay = stay->next_in_thread) {
            zero_stay(stay);
            stay->reentries = tenant == survivor ? stay->reentries : 0;
        }
        memset(tenant->counts, 0, sizeof tenant->counts);
        tenant->cpu_offset_ns = 0;
        if (tenant != survivor) {
            tenant->innermost = &tenant->anywhere;
            tenant->refused = 0;
            tenant->vacant = true;
        }
    }
    memset(ledger.whole.credits, 0, sizeof ledger.whole.credits);
    ledger.tenant_count = 0;
    ledger.mistakes = 0;
    if (!survivor)
        return;

    move_in(survivor);
    int64_t now_ns = monotonic_ns();
    for (struct stay *stay = survivor->innermost; stay && survivor->innermost->depth;
         stay = stay->parent) {
        stay->calls = 1;
        stopwatch_start(stay, now_ns);
    }
}

void note_mistake(void)
{
    pthread_mutex_lock(&ledger.lock);
    if (ledger.mistakes++ == 0)
        text_copy(ledger.first_mistake, sizeof ledger.first_mistake, error_text());
    pthread_mutex_unlock(&ledger.lock);
}
