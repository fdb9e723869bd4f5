#include "source/source.h"

/* Best first. A source may use the meters of those above it. */
#define SOURCES(X)                                                                                 \
    X(proc_stat_source)                                                                            \
    X(vmstat_source)                                                                               \
    X(pressure_source)                                                                             \
    X(cgroup_quota_source)                                                                         \
    X(cgroup_usage_source)                                                                         \
    X(process_source)                                                                              \
    X(perf_command_source)                                                                         \
    /* the clock */                                                                                \
    X(perf_aperf_source)                                                                           \
    X(msr_clock_source)                                                                            \
    X(cppc_source)                                                                                 \
    X(perf_cycles_source)                                                                          \
    X(clock_probe_source)                                                                          \
    X(cpufreq_source)                                                                              \
    /* the PMU's counters, of which the clock may have taken one */                                \
    X(perf_cpu_source)                                                                             \
    /* energy */                                                                                   \
    X(perf_power_source)                                                                           \
    X(powercap_source)                                                                             \
    X(msr_rapl_source)                                                                             \
    X(power_meter_source)                                                                          \
    /* temperature and throttling */                                                               \
    X(msr_thermal_source)                                                                          \
    X(hwmon_temp_source)                                                                           \
    X(thermal_zone_source)                                                                         \
    X(throttle_count_source)                                                                       \
    /* shared cores, caches and memory */                                                          \
    X(uncore_source)                                                                               \
    X(resctrl_source)                                                                              \
    X(core_probe_source)                                                                           \
    X(cache_probe_source)                                                                          \
    X(memory_probe_source)                                                                         \
    /* GPUs */                                                                                     \
    X(nvidia_source)                                                                               \
    X(hwmon_gpu_source)                                                                            \
    /* what we may not read ourselves, and what nothing measures */                                \
    X(daemon_source)                                                                               \
    X(energy_model_source)

#define DECLARE(name) extern const struct source name;
#define ADDRESS(name) &(name),

SOURCES(DECLARE)

const struct source *const all_sources[] = {SOURCES(ADDRESS) NULL};

int check_interval(int64_t interval_ns)
{
    if (interval_ns < SHORTEST_INTERVAL || interval_ns > LONGEST_INTERVAL)
        return fail(-ERANGE, "the interval must be between 10us and 1h");
    return 0;
}
