/* What each L3 holds, and the traffic between it and memory, from the resctrl file system. */
#include "base/array.h"
#include "base/clock.h"
#include "base/number.h"
#include "base/sysroot.h"
#include "source/source.h"

#include <stdlib.h>

#define RESCTRL "/sys/fs/resctrl"

enum resctrl_event { OCCUPANCY, TOTAL, LOCAL, RESCTRL_EVENTS };

static const char *const file_names[RESCTRL_EVENTS] = {"llc_occupancy", "mbm_total_bytes",
                                                       "mbm_local_bytes"};

/* One control group's part of one cache. Its figures include those of its monitoring groups. */
struct resctrl_domain {
    struct kernel_file files[RESCTRL_EVENTS];
    int64_t last[RESCTRL_EVENTS]; /* -1 before the first */
};

struct cache {
    struct resctrl_domain *domains; /* the default group's first */
    size_t domain_count;
    struct slot *occupancy, *traffic, *remote;
    uint64_t held;         /* traffic that is counted, but not yet published */
    int64_t remote_credit; /* below 0 where the later read of the two has run ahead */
};

struct resctrl {
    struct cache *caches;
    size_t cache_count;
};

/* Stores the results of opening the default group's files in `statuses`. */
static int add_domain(struct cache *cache, const char *group, int64_t id,
                      int statuses[RESCTRL_EVENTS])
{
    struct resctrl_domain *domain = APPEND(cache->domains, cache->domain_count);
    if (!domain)
        return fail_no_memory();
    for (size_t i = 0; i < RESCTRL_EVENTS; i++) {
        domain->last[i] = -1;
        if (statuses[i] < 0)
            continue;
        int status =
            kernel_file_open(&domain->files[i], "%s/mon_L3_%02d/%s", group, (int)id, file_names[i]);
        if (domain == cache->domains)
            statuses[i] = status;
    }
    return 0;
}

static int open_cache(struct source_context *context, struct cache *cache, const struct cpu *cpu,
                      const struct path_list *groups)
{
    int64_t id;
    int statuses[RESCTRL_EVENTS] = {0};
    int status = sysroot_number(&id, CPU_DIRECTORY "/cpu%u/cache/index3/id", cpu->id);
    if (status == 0)
        status = add_domain(cache, RESCTRL "/mon_data", id, statuses);
    for (size_t i = 0; status == 0 && i < groups->count; i++)
        status = add_domain(cache, groups->paths[i], id, statuses);
    if (status < 0 || (statuses[OCCUPANCY] < 0 && statuses[TOTAL] < 0))
        return status < 0 ? status : statuses[OCCUPANCY];

    struct scope scope = SCOPE(L3CACHE, cpu->l3cache);
    if (statuses[OCCUPANCY] == 0)
        cache->occupancy = declare_gauge(context, scope, "occupancy_bytes");
    if (statuses[TOTAL] == 0)
        cache->traffic = declare_counter(context, scope, "mem_bytes", 1);
    if (statuses[TOTAL] == 0 && statuses[LOCAL] == 0)
        cache->remote = declare_counter(context, scope, "remote_mem_bytes", 1);
    return 0;
}

static int explain_no_monitoring(struct source_context *context)
{
    const struct identity *identity = &context->machine->identity;
    if (identity_has_flag(identity, "cqm_llc"))
        return source_unavailable(context, -ENODEV, "sudo mount -t resctrl resctrl " RESCTRL,
                                  RESCTRL " is not mounted");
    return source_unavailable(context, -ENOENT,
                              identity_is_guest(identity)
                                  ? "use a bare-metal instance"
                                  : "it takes Intel's RDT, AMD's PQoS or Arm's MPAM, and " RESCTRL,
                              "this machine offers no cache monitoring");
}

static int resctrl_open(struct source_context *context, void *state)
{
    struct resctrl *self = state;
    const struct machine *machine = context->machine;
    if (machine->l3cache_count == 0 || !sysroot_exists(RESCTRL "/mon_data"))
        return explain_no_monitoring(context);
    if (!(self->caches = calloc(machine->l3cache_count, sizeof *self->caches)))
        return fail_no_memory();
    self->cache_count = machine->l3cache_count;

    struct path_list groups = sysroot_glob(RESCTRL "/*/mon_data");
    int status = -ENOENT;
    bool any = false;
    for (const struct cpu *cpu = machine->cpus; cpu < machine->cpus + machine->cpu_count; cpu++) {
        if (cpu->l3cache != NO_INDEX && !self->caches[cpu->l3cache].domains) {
            status = open_cache(context, &self->caches[cpu->l3cache], cpu, &groups);
            any |= status == 0;
        }
    }
    path_list_free(&groups);
    if (!any)
        source_set_remedy(context, "run as a user who may read " RESCTRL "/mon_data");
    return any ? 0 : status;
}

/* A file may hold a word, such as "Unavailable", and a group may have been removed. That leaves
 * nothing known if it is the default group, and otherwise means a group with nothing to add. */
static bool read_occupancy(struct cache *cache, int64_t *sum)
{
    for (struct resctrl_domain *domain = cache->domains;
         domain < cache->domains + cache->domain_count; domain++) {
        int64_t bytes;
        if (kernel_file_number(&domain->files[OCCUPANCY], &bytes) == 0)
            *sum += bytes;
        else if (domain == cache->domains)
            return false;
    }
    return true;
}

static bool read_delta(struct resctrl_domain *domain, enum resctrl_event event, uint64_t *sum)
{
    int64_t bytes, *last = &domain->last[event];
    if (kernel_file_number(&domain->files[event], &bytes) < 0 || bytes < 0)
        return false;
    *sum += *last < 0 ? 0 : rise((uint64_t)*last, (uint64_t)bytes);
    *last = bytes;
    return true;
}

static void sample_traffic(struct cache *cache)
{
    uint64_t total = 0, local = 0;
    bool total_known = false, local_known = false;
    for (size_t i = 0; i < cache->domain_count; i++) {
        total_known |= read_delta(&cache->domains[i], TOTAL, &total) && i == 0;
        local_known |= read_delta(&cache->domains[i], LOCAL, &local) && i == 0;
    }
    cache->held += total;
    cache->remote_credit += (int64_t)total - (int64_t)local;
    if (total_known) {
        slot_add(cache->traffic, cache->held);
        cache->held = 0;
    }
    if (total_known && local_known) {
        int64_t remote = cache->remote_credit > 0 ? cache->remote_credit : 0;
        slot_add(cache->remote, (uint64_t)remote);
        cache->remote_credit -= remote;
    }
}

static void resctrl_sample(struct source_context *context, void *state)
{
    (void)context;
    struct resctrl *self = state;
    for (struct cache *cache = self->caches; cache < self->caches + self->cache_count; cache++) {
        int64_t occupancy = 0;
        if (cache->occupancy && cache->occupancy->needed && read_occupancy(cache, &occupancy))
            slot_set(cache->occupancy, (double)occupancy);
        if (cache->traffic)
            sample_traffic(cache);
    }
}

static void resctrl_close(void *state)
{
    struct resctrl *self = state;
    for (struct cache *cache = self->caches; cache < self->caches + self->cache_count; cache++) {
        for (size_t i = 0; i < cache->domain_count; i++)
            for (size_t event = 0; event < RESCTRL_EVENTS; event++)
                kernel_file_close(&cache->domains[i].files[event]);
        free(cache->domains);
    }
    free(self->caches);
}

const struct source resctrl_source = {
    .name = "resctrl",
    .summary = "what each L3 holds, and its traffic with memory",
    .supplies = "*.occupancy_bytes *.mem_bytes *.remote_mem_bytes",
    .silence = "the hardware has no count for it at present",
    .speed = SOURCE_SLOW,
    .shortest_period_ns = 100 * MILLISECOND,
    .state_size = sizeof(struct resctrl),
    .open = resctrl_open,
    .sample = resctrl_sample,
    .close = resctrl_close,
};
