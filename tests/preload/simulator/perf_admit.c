/* Which events the simulated kernel accepts. The checks come in the real one's order. */
#include "perf.h"

#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* A file's number, or 0 where there is no file. */
static long number_in(char *text)
{
    long number = text ? strtol(text, NULL, 10) : 0;
    free(text);
    return number;
}

int64_t cpu_version(int cpu)
{
    char path[PATH_MAX];
    struct stat status;
    snprintf(path, sizeof path, "%s/sys/devices/system/cpu/cpu%d/online", tree_root(), cpu);
    if (!number_in(tree_text("%s", path + strlen(tree_root()))) || stat(path, &status) < 0)
        return 0;
    return status.st_mtim.tv_sec * INT64_C(1000000000) + status.st_mtim.tv_nsec;
}

int group_size(const struct fake_event *leader)
{
    int size = 0;
    for (; leader; leader = leader->sibling)
        size += !leader->pmu.software;
    return size;
}

/* The process is never privileged, whoever runs the tests. Level 3 is Debian's. */
static int check_permission(const struct fake_event *event)
{
    long blocked = number_in(tree_text("simulator/perf_errno"));
    long paranoid = number_in(tree_text("proc/sys/kernel/perf_event_paranoid"));
    if (blocked)
        return -(int)blocked;
    if (paranoid > 2 || (paranoid > 1 && !event->attributes.exclude_kernel))
        return -EACCES;
    if (event->pid > 0 && kill(event->pid, 0) < 0 && errno == ESRCH)
        return -ESRCH;
    return 0;
}

static int find_pmu(struct fake_event *event, uint32_t type)
{
    char *text = tree_text("simulator/pmus/%" PRIu32, type), *rest = text;
    if (!text)
        return -ENOENT;
    struct fake_pmu *pmu = &event->pmu;
    pmu->type = type;
    pmu->counters = (int)strtol(rest, &rest, 10);
    pmu->taken = (int)strtol(rest, &rest, 10);
    pmu->shared = strtol(rest, &rest, 10);
    pmu->excludes = strtol(rest, &rest, 10);
    pmu->software = strtol(rest, &rest, 10);
    pmu->task_share = strtod(rest, &rest);
    pmu->host_only = strtol(rest, &rest, 10);
    free(text);
    return 0;
}

/* A generic event goes to the PMU that its upper half names, or else to the first core PMU. */
static int find_formula(struct fake_event *event)
{
    const struct perf_event_attr *attributes = &event->attributes;
    uint32_t type = attributes->type;
    uint64_t config = attributes->config;
    const char *kind = "raw";
    if (type == PERF_TYPE_HARDWARE || type == PERF_TYPE_HW_CACHE) {
        kind = type == PERF_TYPE_HARDWARE ? "hardware" : "cache";
        type = config >> 32 ? (uint32_t)(config >> 32) : PERF_TYPE_RAW;
        config &= UINT32_MAX;
    }
    if (type == PERF_TYPE_RAW)
        type = (uint32_t)number_in(tree_text("simulator/core_pmu"));
    if (find_pmu(event, type) < 0)
        return -ENOENT;

    char cpu[16];
    snprintf(cpu, sizeof cpu, "%d", event->pid < 0 ? event->cpu : -1);
    char *table = tree_text("simulator/events/%" PRIu32 "-%s-%" PRIx64 "-%" PRIx64, type, kind,
                            config, (uint64_t)attributes->config1);
    const char *formula = table ? formula_for(table, cpu) : NULL;
    event->formula = formula ? strndup(formula, strcspn(formula, "\n")) : NULL;
    free(table);
    return event->formula ? 0 : -ENOENT;
}

static int check_pmu(const struct fake_event *event)
{
    const struct perf_event_attr *attributes = &event->attributes;
    bool excludes = attributes->exclude_user || attributes->exclude_kernel ||
                    attributes->exclude_hv || attributes->exclude_idle ||
                    attributes->exclude_host || attributes->exclude_guest;
    if ((excludes && !event->pmu.excludes) || (event->pmu.shared && event->pid >= 0))
        return -EINVAL;
    if (event->pmu.host_only && !attributes->exclude_guest)
        return -EOPNOTSUPP;
    struct evaluation evaluation = {.time = tree_now()};
    int status = evaluate(event->formula, &evaluation);
    free(evaluation.text);
    return status;
}

static int check_group(const struct fake_event *event, const struct fake_event *leader)
{
    if (leader->leader != leader || leader->pid != event->pid || leader->cpu != event->cpu ||
        leader->attributes.inherit != event->attributes.inherit || event->attributes.pinned)
        return -EINVAL;
    if (event->pmu.software)
        return 0;
    for (const struct fake_event *member = leader; member; member = member->sibling)
        if (!member->pmu.software && member->pmu.type != event->pmu.type)
            return -EINVAL;
    return event->pmu.counters && group_size(leader) >= event->pmu.counters ? -EINVAL : 0;
}

int admit_event(struct fake_event *event, const struct fake_event *leader)
{
    int status = check_permission(event);
    if (status < 0 || (status = find_formula(event)) < 0 || (status = check_pmu(event)) < 0)
        return status;
    if (event->pid < 0) {
        if (number_in(tree_text("proc/sys/kernel/perf_event_paranoid")) > 0)
            return -EACCES;
        if (!(event->cpu_version = cpu_version(event->cpu)))
            return event->cpu < 0 ? -EINVAL : -ENODEV;
    }
    return leader ? check_group(event, leader) : 0;
}
