/* The clock as cpufreq reports it: an instantaneous value, and often only the requested one. */
#include "base/clock.h"
#include "base/text.h"
#include "source/common/gauge_files.h"
#include "source/common/sensors.h"
#include "source/source.h"

static bool find_file(const struct cpu *cpu, char path[PATH_SIZE])
{
    static const char *const names[] = {"scaling_cur_freq", "cpuinfo_cur_freq", NULL};
    for (const char *const *name = names; *name; name++)
        if (text_format(path, PATH_SIZE, CPU_DIRECTORY "/cpu%u/cpufreq/%s", cpu->id, *name) &&
            sysroot_exists("%s", path))
            return true;
    return false;
}

static int cpufreq_open(struct source_context *context, void *state)
{
    struct gauge_files *files = state;
    const struct cpu *first = context->machine->cpus,
                     *last = first + context->machine->cpu_count - 1;
    char path[PATH_SIZE];
    if (!find_file(first, path) && !find_file(last, path))
        return sensor_missing(context, "cpufreq driver", CPU_DIRECTORY,
                              "let the operating system control the clock, in the firmware's "
                              "settings");

    for (const struct cpu *cpu = first; cpu <= last; cpu++)
        if (meter_is_wanted(context, SCOPE(CPU, cpu->id), "clock_mhz") && find_file(cpu, path))
            gauge_files_add(files, context, SCOPE(CPU, cpu->id), "clock_mhz",
                            "a snapshot, not an average over the interval", path);
    return sensor_outcome(context, files->count > 0);
}

const struct source cpufreq_source = {
    .name = "cpufreq",
    .summary = "snapshots of the clock, from the kernel's governor",
    .supplies = "*.clock_mhz",
    .silence = "the driver reports no frequency, or the CPU is offline",
    /* Some drivers ask the firmware, and some kernels sleep while they time the CPU. */
    .speed = SOURCE_SLOW,
    .shortest_period_ns = 10 * MILLISECOND,
    .state_size = sizeof(struct gauge_files),
    .open = cpufreq_open,
    .sample = gauge_files_sample,
    .close = gauge_files_close,
};
