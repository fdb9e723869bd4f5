/* Pressure stall information: time in which some task waited for a CPU, for memory or for I/O. */
#include "base/array.h"
#include "base/clock.h"
#include "base/number.h"
#include "base/sysroot.h"
#include "base/text.h"
#include "source/source.h"

static const char *const resources[] = {"cpu", "memory", "io"};

struct psi_state {
    struct kernel_file files[LENGTH(resources)];
    struct total_tracker stalls[LENGTH(resources)];
};

static bool read_stall(struct kernel_file *file, uint64_t *us)
{
    char text[256];
    if (kernel_file_text(file, text, sizeof text) < 0 || !starts_with(text, "some"))
        return false;
    const char *total = strstr(text, "total=");
    total = total ? total + strlen("total=") : NULL;
    return scan_u64(&total, us);
}

static int pressure_open(struct source_context *context, void *state)
{
    struct psi_state *self = state;
    bool any = false;
    for (size_t i = 0; i < LENGTH(resources); i++) {
        uint64_t us;
        if (kernel_file_open(&self->files[i], "/proc/pressure/%s", resources[i]) < 0 ||
            !read_stall(&self->files[i], &us))
            continue;

        char name[32];
        text_format(name, sizeof name, "%s_stall_s", resources[i]);
        self->stalls[i].slot = declare_counter(context, SYSTEM_SCOPE, name, 1e-6);
        text_format(name, sizeof name, "%s_stall_pct", resources[i]);
        declare_ratio(context, SYSTEM_SCOPE, name, self->stalls[i].slot, NULL, 100);
        any = true;
    }
    return any ? 0
               : source_unavailable(context, -ENOENT,
                                    "boot a kernel with CONFIG_PSI, and with psi=1",
                                    "/proc/pressure is missing or switched off");
}

static void pressure_sample(struct source_context *context, void *state)
{
    (void)context;
    struct psi_state *self = state;
    uint64_t us;
    for (size_t i = 0; i < LENGTH(resources); i++)
        if (self->stalls[i].slot && self->stalls[i].slot->needed &&
            read_stall(&self->files[i], &us))
            track_total(&self->stalls[i], us);
}

static void pressure_close(void *state)
{
    struct psi_state *self = state;
    for (size_t i = 0; i < LENGTH(resources); i++)
        kernel_file_close(&self->files[i]);
}

const struct source pressure_source = {
    .name = "psi",
    .summary = "time spent waiting for a CPU, for memory or for I/O",
    .supplies = "system.*_stall_*",
    .shortest_period_ns = 500 * MILLISECOND,
    .state_size = sizeof(struct psi_state),
    .open = pressure_open,
    .sample = pressure_sample,
    .close = pressure_close,
};
