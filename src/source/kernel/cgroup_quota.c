/* Throttling by a CPU quota: ours, or that of the process or group being measured. */
#include "base/clock.h"
#include "base/number.h"
#include "machine/cgroup.h"
#include "source/source.h"

struct cgroup_quota {
    struct kernel_file file;
    struct cgroup group;
    struct slot *quota;
    struct total_tracker periods, throttled_periods, throttled_time;
};

static int cgroup_quota_open(struct source_context *context, void *state)
{
    struct cgroup_quota *self = state;
    const struct source_options *options = context->options;
    struct cgroup group;
    int status = options->subject == SUBJECT_CGROUP
                     ? cgroup_by_path(options->cgroup, "cpu", &group)
                     : cgroup_of_process(options->subject == SUBJECT_PROCESS ? options->pid : 0,
                                         "cpu", &group);
    if (status < 0)
        return source_unavailable(context, status, "mount the cgroup file system at " CGROUP_ROOT,
                                  "%s", error_text());

    /* Throttling is recorded in the group that has the quota, which may be an ancestor. */
    double cpus = cgroup_find_quota(&group);
    self->group = group;
    char text[1024];
    uint64_t periods;
    if (kernel_file_open(&self->file, "%s/cpu.stat", group.directory) < 0 ||
        kernel_file_text(&self->file, text, sizeof text) < 0 ||
        !field_u64(text, "nr_periods", &periods))
        return source_unavailable(context, -ENOENT, "none is needed: nothing can be throttled",
                                  "the cgroup has no CPU controller");

    struct scope scope = SCOPE(CGROUP, 0);
    if (cpus > 0)
        self->quota = declare_gauge(context, scope, "quota_cpus");
    self->periods.slot = declare_counter(context, scope, "periods", 1);
    self->throttled_periods.slot = declare_counter(context, scope, "throttled_periods", 1);
    self->throttled_time.slot = declare_counter(context, scope, "throttled_s", 1e-6);
    declare_ratio(context, scope, "throttled_pct", self->throttled_periods.slot, self->periods.slot,
                  100);
    return 0;
}

static void cgroup_quota_sample(struct source_context *context, void *state)
{
    (void)context;
    struct cgroup_quota *self = state;
    char text[1024];
    uint64_t total;
    if (kernel_file_text(&self->file, text, sizeof text) < 0)
        return;

    /* A running container can be resized. */
    struct cgroup group = self->group;
    double cpus = self->quota && self->quota->needed ? cgroup_find_quota(&group) : 0;
    if (cpus > 0)
        slot_set(self->quota, cpus);
    if (field_u64(text, "nr_periods", &total))
        track_total(&self->periods, total);
    if (field_u64(text, "nr_throttled", &total))
        track_total(&self->throttled_periods, total);
    if (field_u64(text, "throttled_usec", &total))
        track_total(&self->throttled_time, total);
    else if (field_u64(text, "throttled_time", &total)) /* version 1, in nanoseconds */
        track_total(&self->throttled_time, total / 1000);
}

static void cgroup_quota_close(void *state)
{
    kernel_file_close(&((struct cgroup_quota *)state)->file);
}

const struct source cgroup_quota_source = {
    .name = "cgroup-quota",
    .summary = "throttling by a container's CPU quota",
    .supplies = "cgroup.*",
    .silence = "no quota was in force",
    .shortest_period_ns = 500 * MILLISECOND,
    .state_size = sizeof(struct cgroup_quota),
    .open = cgroup_quota_open,
    .sample = cgroup_quota_sample,
    .close = cgroup_quota_close,
};
