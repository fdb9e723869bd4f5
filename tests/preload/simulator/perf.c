/* How the simulated PMUs count: time, turns on the counters, and what a read returns. */
#include "perf.h"

#include <fcntl.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MAX_WORDS = 256 };

/* The part of every count that happens in user space. */
#define USER_SHARE 0.75L

static struct fake_event *_Atomic events[MAX_DESCRIPTORS];
static struct fake_event *all_events;
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static void enter(void)
{
    pthread_mutex_lock(&lock);
}

static void leave(void)
{
    pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void survive_forks(void)
{
    pthread_atfork(enter, leave, leave);
}

bool is_fake_event(int fd)
{
    return fd >= 0 && fd < MAX_DESCRIPTORS && events[fd];
}

/* A command works for exactly one second, which shows when it ends. Anything else runs always. */
static long double time_for(const struct fake_event *leader)
{
    if (!leader->attributes.enable_on_exec || leader->pid < 0)
        return tree_now();
    siginfo_t child = {0};
    return waitid(P_PID, (id_t)leader->pid, &child, WEXITED | WNOHANG | WNOWAIT) < 0 ||
           child.si_pid != 0;
}

static void advance(struct fake_event *leader, unsigned reads);

/* Logs how many counters the events on one CPU want at present. */
static void log_demand(const struct fake_event *event)
{
    if (event->cpu < 0 || !event->pmu.counters)
        return;
    uint64_t count = 0;
    for (const struct fake_event *other = all_events; other; other = other->next)
        count += other->pmu.type == event->pmu.type && other->cpu == event->cpu &&
                 !other->leader->is_off;
    char what[32];
    snprintf(what, sizeof what, "demand/%u", event->pmu.type);
    tree_log(tree_now(), what, count);
}

static int register_event(struct fake_event *event, struct fake_event *leader)
{
    int fd = NEXT64(open)("/dev/null", O_RDONLY | O_CLOEXEC);
    if (fd < 0 || fd >= MAX_DESCRIPTORS)
        return -EMFILE;
    event->leader = leader ? leader : event;
    if (leader) /* it has been running with the members that it had so far */
        advance(leader, 0);
    event->since = leader ? leader->since : time_for(event);
    while (leader && leader->sibling)
        leader = leader->sibling;
    if (leader)
        leader->sibling = event;
    event->next = all_events;
    events[fd] = all_events = event;
    log_demand(event);
    return fd;
}

int fake_perf_open(const struct perf_event_attr *attributes, pid_t pid, int cpu, int group_fd,
                   unsigned long flags)
{
    if (group_fd != -1 && !is_fake_event(group_fd))
        return -EBADF;
    struct fake_event *event = calloc(1, sizeof *event);
    struct fake_event *leader = group_fd == -1 ? NULL : events[group_fd];
    event->attributes = *attributes;
    event->pid = flags & PERF_FLAG_PID_CGROUP ? -1 : pid;
    event->cpu = cpu;
    event->is_off = attributes->disabled && (!attributes->enable_on_exec || pid < 0);

    enter();
    int status = admit_event(event, leader);
    if (status == 0)
        status = register_event(event, leader);
    leave();
    if (status < 0) {
        free(event->formula);
        free(event);
    }
    return status;
}

void fake_perf_close(int fd)
{
    enter();
    struct fake_event *event = events[fd];
    events[fd] = NULL;
    for (struct fake_event **link = &all_events, *other; (other = *link);) {
        if (other == event) {
            *link = other->next;
            continue;
        }
        if (other->leader == event) {
            other->leader = other;
            other->sibling = NULL;
        } else if (other->sibling == event) {
            other->sibling = event->sibling;
        }
        link = &other->next;
    }
    leave();
    free(event->formula);
    free(event);
}

/* Pinned groups are placed first. The others share what is left, if they fit it at all. */
static long double turn_of(const struct fake_event *leader)
{
    const struct fake_pmu *pmu = &leader->pmu;
    int room = pmu->counters - pmu->taken, wanted = 0, size = group_size(leader);
    if (!pmu->counters)
        return 1;
    if (leader->attributes.pinned)
        return size <= room;
    for (const struct fake_event *other = all_events; other; other = other->next) {
        if (other->pmu.type != pmu->type || other->pid != leader->pid ||
            other->cpu != leader->cpu || other->leader->is_off)
            continue;
        if (other->leader->attributes.pinned)
            room -= turn_of(other->leader) > 0;
        else
            wanted++;
    }
    return size > room ? 0 : fminl(1, (long double)room / wanted);
}

/* Those of the real machine that the task may run on now. */
static int cpus_of(pid_t pid)
{
    cpu_set_t mask = {0};
    syscall(SYS_sched_getaffinity, pid, sizeof mask, &mask);
    return CPU_COUNT(&mask);
}

static long double count_at(const struct fake_event *event, long double time)
{
    struct evaluation evaluation = {.time = time,
                                    .reads = event->reads ? event->reads - 1 : 0,
                                    .cpus = event->pid < 0 ? 0 : cpus_of(event->pid)};
    evaluate(event->formula, &evaluation);
    free(evaluation.text);
    if (event->pmu.software)
        return evaluation.result;
    return evaluation.result * ((event->attributes.exclude_user ? 0 : USER_SHARE) +
                                (event->attributes.exclude_kernel ? 0 : 1 - USER_SHARE));
}

static void advance(struct fake_event *leader, unsigned reads)
{
    long double now = time_for(leader), turn = turn_of(leader);
    if (leader->is_off)
        turn = 0;
    if (leader->pid >= 0)
        turn *= leader->pmu.task_share;
    for (struct fake_event *event = leader; event; event = event->sibling) {
        long double before = count_at(event, event->since);
        event->reads += reads;
        event->value += turn * (count_at(event, now) - before);
        event->running += turn * (now - event->since);
        event->enabled += leader->is_off ? 0 : now - event->since;
        event->since = now;
    }
    char what[32];
    snprintf(what, sizeof what, "perf/%u", leader->pmu.type);
    if (reads > 0 && leader->cpu >= 0)
        tree_log(now, what, (uint64_t)leader->cpu);
}

static uint64_t whole(long double number)
{
    return (uint64_t)roundl(fmodl(number, 0x1p64L));
}

/* A CPU that goes offline stops its events for good, and breaks up their groups. */
static bool has_stopped(const struct fake_event *event)
{
    return event->pid < 0 && !event->pmu.shared && cpu_version(event->cpu) != event->cpu_version;
}

void fake_perf_enable(int fd, bool enabled)
{
    enter();
    struct fake_event *event = events[fd];
    if (!has_stopped(event))
        advance(event->leader, 0);
    event->is_off = !enabled;
    log_demand(event);
    leave();
}

static size_t report(struct fake_event *event, uint64_t *words)
{
    uint64_t format = event->attributes.read_format, *word = words + 1;
    bool stopped = has_stopped(event);
    if (!stopped)
        advance(event->leader, 1);
    if (format & PERF_FORMAT_GROUP)
        event = event->leader;

    words[0] = format & PERF_FORMAT_GROUP ? 0 : whole(event->value);
    if (format & PERF_FORMAT_TOTAL_TIME_ENABLED)
        *word++ = whole(event->enabled * 1e9L);
    if (format & PERF_FORMAT_TOTAL_TIME_RUNNING)
        *word++ = whole(event->running * 1e9L);
    for (; event; event = format & PERF_FORMAT_GROUP && !stopped ? event->sibling : NULL) {
        if (format & PERF_FORMAT_GROUP) {
            words[0]++;
            *word++ = whole(event->value);
        }
        if (format & PERF_FORMAT_ID)
            *word++ = (uintptr_t)event;
    }
    return (size_t)(word - words) * sizeof *words;
}

ssize_t fake_perf_read(int fd, void *buffer, size_t size)
{
    uint64_t words[MAX_WORDS];
    enter();
    struct fake_event *event = events[fd];
    /* A pinned group that did not get its counters reads as the end of a file. */
    bool failed = event->leader->attributes.pinned && turn_of(event->leader) == 0;
    size_t length = failed ? 0 : report(event, words);
    leave();
    if (length > size)
        return -ENOSPC;
    memcpy(buffer, words, length);
    return (ssize_t)length;
}
