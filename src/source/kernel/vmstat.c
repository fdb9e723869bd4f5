/* The system's page faults. */
#include "base/clock.h"
#include "base/number.h"
#include "base/sysroot.h"
#include "source/source.h"

struct vmstat {
    struct kernel_file file;
    struct total_tracker faults, major_faults;
};

static int vmstat_open(struct source_context *context, void *state)
{
    struct vmstat *self = state;
    int status = kernel_file_open(&self->file, "/proc/vmstat");
    if (status < 0)
        return source_unavailable(context, status, "mount /proc", "%s", error_text());
    self->faults.slot = declare_counter(context, SYSTEM_SCOPE, "page_faults", 1);
    self->major_faults.slot = declare_counter(context, SYSTEM_SCOPE, "major_faults", 1);
    return 0;
}

static void vmstat_sample(struct source_context *context, void *state)
{
    (void)context;
    struct vmstat *self = state;
    char text[16384];
    uint64_t total;
    if (kernel_file_text(&self->file, text, sizeof text) < 0)
        return;
    if (field_u64(text, "pgfault", &total))
        track_total(&self->faults, total);
    if (field_u64(text, "pgmajfault", &total))
        track_total(&self->major_faults, total);
}

static void vmstat_close(void *state)
{
    kernel_file_close(&((struct vmstat *)state)->file);
}

const struct source vmstat_source = {
    .name = "vmstat",
    .summary = "page faults",
    .supplies = "system.page_faults system.major_faults",
    /* The kernel formats some two hundred numbers for the two that we need. */
    .shortest_period_ns = 500 * MILLISECOND,
    .state_size = sizeof(struct vmstat),
    .open = vmstat_open,
    .sample = vmstat_sample,
    .close = vmstat_close,
};
