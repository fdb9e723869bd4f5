#include "machine/counters.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/number.h"
#include "machine/cpu_list.h"
#include "machine/perf_access.h"
#include "machine/perf_page.h"

#include <math.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

enum { GROUP_MAX = 16 };

/* A group that has had no turn on the PMU in this time is too large for it. */
#define STARVED_NS   (50 * MILLISECOND)
#define REOPEN_EVERY (250 * MILLISECOND)

struct progress {
    uint64_t value, enabled_ns, running_ns;
};

/* One descriptor: a part of an event. */
struct member {
    size_t event;
    const struct event_part *part;
    int fd;
    struct perf_event_mmap_page *page; /* or NULL */
    struct member *leader;             /* of its group; itself if it leads or is alone */
    struct member *next;               /* in that group */
    size_t group_size;                 /* in a leader */
    bool was_read;
    struct progress now, credited; /* as last read, and as far as it has been turned into a count */
};

struct counters {
    const struct event *events;
    size_t event_count;
    struct counter_target target;
    bool ungrouped, is_disabled;
    int64_t reopen_at_ns; /* 0 while the CPU is online */
    struct count *counts;
    double *pending;
    struct member *members; /* in the order of their events */
    size_t member_count;
};

static bool is_on_cpu(const struct counters *counters)
{
    return counters->target.subject == COUNT_CPU || counters->target.subject == COUNT_CGROUP;
}

/* The kernel cannot group events of two PMUs. */
static bool share_a_pmu(const struct event_part *a, const struct event_part *b)
{
    bool a_generic = a->code.type == PERF_TYPE_HARDWARE || a->code.type == PERF_TYPE_HW_CACHE;
    bool b_generic = b->code.type == PERF_TYPE_HARDWARE || b->code.type == PERF_TYPE_HW_CACHE;
    if (a_generic && b_generic)
        return a->code.config[0] >> 32 == b->code.config[0] >> 32;
    return a->code.type == b->code.type || (a_generic && b->code.type == PERF_TYPE_RAW) ||
           (b_generic && a->code.type == PERF_TYPE_RAW);
}

static struct member *leader_for(struct counters *counters, const struct member *member)
{
    unsigned group = counters->ungrouped ? 0 : counters->events[member->event].group;
    for (struct member *other = counters->members; group && other < member; other++)
        if (other->fd >= 0 && other->leader == other && other->group_size < GROUP_MAX &&
            counters->events[other->event].group == group && share_a_pmu(other->part, member->part))
            return other;
    return NULL;
}

static int open_descriptor(const struct counters *counters, const struct member *member,
                           const struct member *leader, bool user_only)
{
    const struct event *event = &counters->events[member->event];
    const struct counter_target *target = &counters->target;
    struct perf_event_attr attributes = {
        .type = member->part->code.type,
        .config = member->part->code.config[0],
        .config1 = member->part->code.config[1],
        .config2 = member->part->code.config[2],
        .read_format =
            PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        .inherit = target->subject == COUNT_THREAD || target->subject == COUNT_COMMAND,
        .disabled = (target->subject == COUNT_COMMAND || counters->is_disabled) && !leader,
        .enable_on_exec = target->subject == COUNT_COMMAND && !leader,
        .pinned = event->pinned && !leader && !counters->ungrouped,
        .exclude_user = event->kernel_only,
        .exclude_kernel = user_only,
        .exclude_hv = user_only,
    };
    if (target->subject == COUNT_SELF)
        perf_page_request(&attributes);
    return perf_open(&attributes, target->subject == COUNT_CPU ? -1 : target->id,
                     is_on_cpu(counters) ? (int)target->cpu : -1, leader ? leader->fd : -1,
                     target->subject == COUNT_CGROUP ? PERF_FLAG_PID_CGROUP : 0);
}

/* These happen in the kernel, so without it they would open and silently read 0. */
static bool needs_the_kernel(const struct event_code *code)
{
    return code->type == PERF_TYPE_TRACEPOINT ||
           (code->type == PERF_TYPE_SOFTWARE &&
            (code->config[0] == PERF_COUNT_SW_CONTEXT_SWITCHES ||
             code->config[0] == PERF_COUNT_SW_CPU_MIGRATIONS));
}

static int open_as_allowed(struct counters *counters, const struct member *member,
                           const struct member *leader)
{
    const struct event *event = &counters->events[member->event];
    if (event->is_shared && counters->target.subject != COUNT_CPU)
        return NOT_FOR_A_TASK;
    int fd = open_descriptor(counters, member, leader, event->user_only);
    if (fd != -EACCES || is_on_cpu(counters) || event->user_only || event->kernel_only)
        return fd;

    fd = open_descriptor(counters, member, leader, true);
    if (fd >= 0 && needs_the_kernel(&member->part->code)) {
        close(fd);
        return -ENODATA;
    }
    counters->counts[member->event].user_only |= fd >= 0;
    /* Some PMUs cannot tell user space from the kernel. */
    return fd == -EINVAL && !leader ? -ENODATA : fd;
}

static int open_member(struct counters *counters, struct member *member)
{
    struct member *leader = leader_for(counters, member);
    int fd = open_as_allowed(counters, member, leader);
    if (fd < 0 && leader) { /* the group may be full */
        leader = NULL;
        fd = open_as_allowed(counters, member, NULL);
    }
    if (fd < 0)
        return fd;

    member->fd = fd;
    member->page = counters->target.subject == COUNT_SELF ? perf_page_map(fd) : NULL;
    member->leader = leader ? leader : member;
    member->leader->group_size++;
    while (leader && leader->next)
        leader = leader->next;
    if (leader)
        leader->next = member;
    return 0;
}

/* Leaders go last, since the members of a disabled one would start to count without it. */
static void close_members(struct counters *counters)
{
    for (size_t i = counters->member_count; i-- > 0;) {
        struct member *member = &counters->members[i];
        perf_page_unmap(member->page);
        file_close(&member->fd);
        *member = (struct member){.event = member->event, .part = member->part, .fd = -1};
    }
}

/* An event with a part missing would read low, so it fails whole. */
static int open_members(struct counters *counters)
{
    close_members(counters);
    for (size_t i = 0; i < counters->member_count; i++)
        counters->counts[counters->members[i].event].status = 0;
    for (size_t i = 0; i < counters->member_count; i++) {
        struct count *count = &counters->counts[counters->members[i].event];
        if (count->status == 0)
            count->status = open_member(counters, &counters->members[i]);
    }

    int status = NOT_ON_THIS_CPU;
    for (size_t i = 0; i < counters->event_count && status < 0; i++)
        if (counters->counts[i].status == 0 || status == NOT_ON_THIS_CPU)
            status = counters->counts[i].status;
    return status;
}

static void read_group(struct member *leader)
{
    struct {
        uint64_t size, enabled_ns, running_ns, values[GROUP_MAX];
    } group;
    ssize_t expected = (ssize_t)((3 + leader->group_size) * sizeof(uint64_t));
    bool whole = read(leader->fd, &group, sizeof group) == expected;

    const uint64_t *value = group.values;
    for (struct member *member = leader; member; member = member->next) {
        member->was_read = whole;
        if (whole)
            member->now = (struct progress){*value++, group.enabled_ns, group.running_ns};
    }
}

/* The times stay as they were, which is right for as long as nothing takes turns. */
static bool read_pages(struct member *leader)
{
    for (struct member *member = leader; member; member = member->next)
        if (!(member->was_read = member->page && perf_page_read(member->page, &member->now.value)))
            return false;
    return true;
}

static void read_groups(struct counters *counters)
{
    for (size_t i = 0; i < counters->member_count; i++)
        if (counters->members[i].leader == &counters->members[i] &&
            !read_pages(&counters->members[i]))
            read_group(&counters->members[i]);
}

/* A rotated event that missed its CPU's going offline can be enabled again, but never runs. */
static bool is_starved(const struct counters *counters, const struct member *member)
{
    return (member->group_size > 1 || counters->target.is_rotated) &&
           member->now.running_ns == member->credited.running_ns &&
           member->now.enabled_ns > member->credited.enabled_ns + STARVED_NS;
}

static void list_members(struct counters *counters)
{
    for (size_t i = 0; i < counters->event_count; i++) {
        const struct event *event = &counters->events[i];
        counters->counts[i].status = NOT_ON_THIS_CPU;
        for (const struct event_part *part = event->parts; part < event->parts + event->part_count;
             part++)
            if (!is_on_cpu(counters) || !*part->cpus ||
                cpu_list_has(part->cpus, counters->target.cpu))
                counters->members[counters->member_count++] =
                    (struct member){.event = i, .part = part, .fd = -1};
    }
}

int counters_open(const struct event *events, size_t count, struct counter_target target,
                  struct counters **result)
{
    size_t parts = 0;
    for (size_t i = 0; i < count; i++)
        parts += events[i].part_count;
    struct counters *counters = parts ? malloc(sizeof *counters) : NULL;
    if (!counters)
        return parts ? -ENOMEM : -EINVAL;
    *counters = (struct counters){
        .events = events,
        .event_count = count,
        .target = target,
        .is_disabled = target.is_rotated,
        .counts = calloc(count, sizeof *counters->counts),
        .pending = calloc(count, sizeof *counters->pending),
        .members = calloc(parts, sizeof *counters->members),
    };

    int status = -ENOMEM;
    if (counters->counts && counters->pending && counters->members) {
        list_members(counters);
        status = open_members(counters);
    }
    if (status < 0) {
        counters_close(counters);
        return status;
    }
    *result = counters;
    return 0;
}

void counters_close(struct counters *counters)
{
    if (!counters)
        return;
    close_members(counters);
    free(counters->counts);
    free(counters->pending);
    free(counters->members);
    free(counters);
}

void counters_enable(struct counters *counters, bool enabled)
{
    counters->is_disabled = !enabled;
    for (size_t i = 0; i < counters->member_count; i++)
        if (counters->members[i].leader == &counters->members[i])
            ioctl(counters->members[i].fd, enabled ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE,
                  0);
}

const struct count *counters_counts(const struct counters *counters)
{
    return counters->counts;
}

/* Energy is counted in such small steps that it wraps 64 bits, after 2^32 J. */
static uint64_t wrapping_rise(uint64_t before, uint64_t after)
{
    return after - before <= INT64_MAX ? after - before : 0;
}

/* Credits one term of an event: a member, or one for each kind of core. Time on one kind looks
 * like multiplexing to the others, so their counts and running times are added before scaling. */
static bool credit_term(struct counters *counters, struct member *first, size_t size)
{
    struct progress gain = {0}, total = {0};
    for (const struct member *member = first; member < first + size; member++) {
        if (!member->was_read)
            return false;
        uint64_t enabled_ns = rise(member->credited.enabled_ns, member->now.enabled_ns);
        gain.value += wrapping_rise(member->credited.value, member->now.value);
        gain.running_ns += rise(member->credited.running_ns, member->now.running_ns);
        gain.enabled_ns = MAX(gain.enabled_ns, enabled_ns);
        total.running_ns += member->now.running_ns;
        total.enabled_ns = MAX(total.enabled_ns, member->now.enabled_ns);
    }
    if (gain.running_ns == 0 && gain.enabled_ns > 0)
        return false;

    /* An event that was asked for on one kind of core did not happen on the others. */
    bool partial = !is_on_cpu(counters) && counters->events[first->event].one_core_type;
    double scale = 1;
    if (gain.running_ns < gain.enabled_ns && !partial)
        scale = (double)gain.enabled_ns / (double)gain.running_ns;
    counters->pending[first->event] += (double)gain.value * scale * first->part->weight;

    struct count *count = &counters->counts[first->event];
    count->span_ns = gain.enabled_ns;
    if (total.running_ns < total.enabled_ns && !partial)
        count->share = fmin(count->share, (double)total.running_ns / (double)total.enabled_ns);
    for (struct member *member = first; member < first + size; member++)
        member->credited = member->now;
    return true;
}

static void credit_events(struct counters *counters)
{
    struct member *end = counters->members + counters->member_count;
    for (struct member *first = counters->members, *last; first < end; first = last) {
        size_t event = first->event;
        for (last = first; last < end && last->event == event;)
            last++;

        struct count *count = &counters->counts[event];
        size_t term_size = counters->events[event].by_core_type ? (size_t)(last - first) : 1;
        count->share = 1;
        count->known = count->status == 0;
        for (struct member *term = first; count->status == 0 && term < last; term += term_size)
            count->known &= credit_term(counters, term, term_size);
        count->rise = count->known ? (uint64_t)counters->pending[event] : 0;
        counters->pending[event] -= (double)count->rise;
    }
}

/* When a CPU goes offline its events stop for good, and their time stands still. */
static bool has_stopped(const struct counters *counters)
{
    for (size_t i = 0; i < counters->member_count; i++) {
        const struct member *member = &counters->members[i];
        if (member->was_read && member->now.enabled_ns > member->credited.enabled_ns)
            return false;
    }
    return true;
}

/* Reopens a CPU's events where that helps. True if this read is not to be trusted. */
static bool recover(struct counters *counters)
{
    bool starved = false;
    for (size_t i = 0; i < counters->member_count; i++)
        starved |= is_starved(counters, &counters->members[i]);
    if (!starved && (counters->target.subject != COUNT_CPU || !has_stopped(counters)))
        return false;

    counters->ungrouped |= starved;
    int64_t now_ns = monotonic_ns();
    if (now_ns >= counters->reopen_at_ns)
        counters->reopen_at_ns = open_members(counters) < 0 ? now_ns + REOPEN_EVERY : 0;
    return true;
}

const struct count *counters_read(struct counters *counters)
{
    read_groups(counters);
    if (is_on_cpu(counters) && recover(counters)) {
        for (size_t i = 0; i < counters->event_count; i++)
            counters->counts[i].known = false;
    } else {
        credit_events(counters);
    }
    return counters->counts;
}

bool counters_are_mapped(const struct counters *counters)
{
    uint64_t count;
    for (size_t i = 0; i < counters->member_count; i++) {
        const struct member *member = &counters->members[i];
        if (member->fd >= 0 && !(member->page && perf_page_read(member->page, &count)))
            return false;
    }
    return true;
}
