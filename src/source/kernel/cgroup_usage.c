/* What the processes of a cgroup use, for `stat --cgroup`. */
#include "base/clock.h"
#include "base/number.h"
#include "machine/cgroup.h"
#include "source/source.h"

#include <string.h>
#include <unistd.h>

struct cgroup_usage {
    struct kernel_file times, total_v1, memory, io;
    bool memory_is_v1;
    struct total_tracker cpu, user, system, faults, read, written;
    struct slot *peak, *peak_total;
    uint64_t peak_bytes;
};

static void open_memory(struct source_context *context, struct cgroup_usage *self)
{
    struct cgroup group;
    struct scope scope = SCOPE(CMD, 0);
    if (cgroup_by_path(context->options->cgroup, "memory", &group) < 0 ||
        kernel_file_open(&self->memory, "%s/memory.stat", group.directory) < 0) {
        declare_absent(context, scope, "peak_rss_bytes", "the cgroup has no memory controller");
        declare_absent(context, scope, "page_faults", "the cgroup has no memory controller");
        return;
    }
    self->memory_is_v1 = group.is_v1;
    self->faults.slot = declare_counter(context, scope, "page_faults", 1);
    self->peak = declare_gauge(context, scope, "peak_rss_bytes");
    self->peak_total = declare_gauge(context, scope, "peak_memory_bytes");
    slot_note(self->peak, "sampled");
    slot_note(self->peak_total, "sampled");
}

/* Version 1 counts bytes only on devices that it throttles, so there the processes are asked. */
static void open_io(struct source_context *context, struct cgroup_usage *self)
{
    struct cgroup group;
    if (cgroup_by_path(context->options->cgroup, "io", &group) < 0 ||
        kernel_file_open(&self->io, "%s/io.stat", group.directory) < 0)
        return;
    self->read.slot = declare_counter(context, SCOPE(CMD, 0), "read_bytes", 1);
    self->written.slot = declare_counter(context, SCOPE(CMD, 0), "write_bytes", 1);
}

static int cgroup_usage_open(struct source_context *context, void *state)
{
    struct cgroup_usage *self = state;
    if (context->options->subject != SUBJECT_CGROUP)
        return 0;

    struct cgroup group;
    int status = cgroup_by_path(context->options->cgroup, "cpuacct", &group);
    if (status == 0)
        status = kernel_file_open(&self->times, "%s/%s", group.directory,
                                  group.is_v1 ? "cpuacct.stat" : "cpu.stat");
    if (status == 0 && group.is_v1)
        status = kernel_file_open(&self->total_v1, "%s/cpuacct.usage", group.directory);
    if (status < 0)
        return status;

    self->cpu.slot = declare_counter(context, SCOPE(CMD, 0), "cpu_s", 1e-6);
    self->user.slot = declare_counter(context, SCOPE(CMD, 0), "user_s", 1e-6);
    self->system.slot = declare_counter(context, SCOPE(CMD, 0), "system_s", 1e-6);
    open_memory(context, self);
    open_io(context, self);
    return 0;
}

static void sample_times(struct cgroup_usage *self)
{
    char text[1024];
    uint64_t total, tick_us = 1000000 / (uint64_t)sysconf(_SC_CLK_TCK);
    int64_t total_ns;
    if (kernel_file_text(&self->times, text, sizeof text) < 0)
        return;

    if (field_u64(text, "usage_usec", &total))
        track_total(&self->cpu, total);
    else if (kernel_file_number(&self->total_v1, &total_ns) == 0)
        track_total(&self->cpu, (uint64_t)total_ns / 1000);
    if (field_u64(text, "user_usec", &total))
        track_total(&self->user, total);
    else if (field_u64(text, "user", &total))
        track_total(&self->user, total * tick_us);
    if (field_u64(text, "system_usec", &total))
        track_total(&self->system, total);
    else if (field_u64(text, "system", &total))
        track_total(&self->system, total * tick_us);
}

static void sample_memory(struct cgroup_usage *self)
{
    char text[8192];
    uint64_t faults, anonymous, mapped;
    bool v1 = self->memory_is_v1;
    if (kernel_file_text(&self->memory, text, sizeof text) < 0)
        return;

    if (field_u64(text, v1 ? "total_pgfault" : "pgfault", &faults))
        track_total(&self->faults, faults);
    if (field_u64(text, v1 ? "total_rss" : "anon", &anonymous) &&
        field_u64(text, v1 ? "total_mapped_file" : "file_mapped", &mapped)) {
        self->peak_bytes += rise(self->peak_bytes, anonymous + mapped);
        slot_set(self->peak, (double)self->peak_bytes);
        slot_set(self->peak_total, (double)self->peak_bytes);
    }
}

/* The file has a line for each device. */
static uint64_t sum_over_devices(const char *text, const char *key)
{
    uint64_t sum = 0, bytes;
    while ((text = strstr(text, key))) {
        text += strlen(key);
        sum += scan_u64(&text, &bytes) ? bytes : 0;
    }
    return sum;
}

static void sample_io(struct cgroup_usage *self)
{
    char text[8192];
    if (!self->read.slot || kernel_file_text(&self->io, text, sizeof text) < 0)
        return;
    track_total(&self->read, sum_over_devices(text, " rbytes="));
    track_total(&self->written, sum_over_devices(text, " wbytes="));
}

static void cgroup_usage_sample(struct source_context *context, void *state)
{
    (void)context;
    sample_times(state);
    sample_memory(state);
    sample_io(state);
}

static void cgroup_usage_close(void *state)
{
    struct cgroup_usage *self = state;
    kernel_file_close(&self->times);
    kernel_file_close(&self->total_v1);
    kernel_file_close(&self->memory);
    kernel_file_close(&self->io);
}

const struct source cgroup_usage_source = {
    .name = "cgroup-usage",
    .summary = "a cgroup's time and memory, for stat --cgroup",
    .supplies = "cmd.cpu_s cmd.user_s cmd.system_s cmd.peak_rss_bytes",
    .shortest_period_ns = 100 * MILLISECOND,
    .state_size = sizeof(struct cgroup_usage),
    .open = cgroup_usage_open,
    .sample = cgroup_usage_sample,
    .close = cgroup_usage_close,
};
