/* What a capture may hold. Only what is listed gets in, since the kernel keeps serial numbers in
 * unlikely places: a CPU's topology has its ppin, and a battery's name its Bluetooth address. */
#pragma once

#include "machine/machine.h"
#include "machine/pmu.h"
#include "source/energy/powercap_zones.h"

#define EACH_CPU       CPU_DIRECTORY "/cpu[0-9]*"
#define NODE_DIRECTORY "/sys/devices/system/node"
#define RAPL_FILES     "name energy_uj max_energy_range_uj"

/* Both are globs, and `names` has several, between blanks. */
static const struct file_set {
    const char *directory, *names;
} captured_files[] = {
    {"/proc", "vmstat pressure/*"},
    {"/proc/sys/kernel", "perf_event_paranoid nmi_watchdog"},

    {CPU_DIRECTORY, "online offline possible present isolated nohz_full smt/control cpufreq/boost "
                    "intel_pstate/no_turbo intel_pstate/status amd_pstate/status"},
    {EACH_CPU, "online cpu_capacity thermal_throttle/*_count thermal_throttle/*_time_ms"},
    {EACH_CPU "/topology", "*_id *_cpus *_cpus_list *_siblings *_siblings_list"},
    {EACH_CPU "/cache/index*", "id level type size shared_cpu_map shared_cpu_list number_of_sets "
                               "coherency_line_size ways_of_associativity physical_line_partition"},
    {EACH_CPU "/cpufreq", "*_freq base_frequency boost scaling_driver scaling_governor"},
    {EACH_CPU "/acpi_cppc", "feedback_ctrs wraparound_time *_perf *_freq"},
    {NODE_DIRECTORY, "online possible node*/cpumap node*/cpulist node*/distance"},

    {PMU_DIRECTORY "/*", "type cpumask cpus format/* events/*"},
    {"/sys/devices/cpu_*", "type cpus"},
    {"/sys/fs/resctrl", "info/L3_MON/mon_features mon_data/mon_L3_*/*"},

    {POWERCAP_DIRECTORY "/intel-rapl*:*", RAPL_FILES},
    /* Each driver's own tree, which is all that some copies have. */
    {POWERCAP_DIRECTORY "/intel-rapl/intel-rapl:*", RAPL_FILES},
    {POWERCAP_DIRECTORY "/intel-rapl/intel-rapl:*/intel-rapl:*", RAPL_FILES},
};

/* Not Serial, which some Arm boards have, nor the names of an s390's partition and guests. */
static const char *const processor_keys[] = {
    "processor",
    "vendor_id",
    "cpu family",
    "model",
    "model name",
    "stepping",
    "microcode",
    "cpu MHz",
    "cache size",
    "physical id",
    "siblings",
    "core id",
    "cpu cores",
    "flags",
    "bugs",
    "bogomips",
    "BogoMIPS",
    "Features",
    "CPU implementer",
    "CPU architecture",
    "CPU variant",
    "CPU part",
    "CPU revision",
    "cpu",
    "clock",
    "revision",
    "isa",
    "uarch",
    NULL,
};

/* A file of which only the lines that start with these keys are kept, and the blank ones. */
static const struct excerpt {
    const char *path;
    const char *const *keys; /* globs, for what comes before a colon or the first number */
} captured_excerpts[] = {
    {"/proc/cpuinfo", processor_keys},
    {"/proc/stat", (const char *const[]){"cpu", "intr", "ctxt", "procs_*", NULL}},
    {"/proc/self/status", (const char *const[]){"Cpus_allowed_list", NULL}},
};

/* The `names` for directories that must be searched for. */
#define CHIP_FILES                                                                                 \
    "name temp*_input temp*_label temp*_crit power*_input power*_label power*_average "            \
    "power*_average_interval energy*_input energy*_label freq1_input in1_input"
#define ZONE_FILES   "type temp device/description"
#define CGROUP_FILES "cpu.max cpu.stat cpu.cfs_quota_us cpu.cfs_period_us"
