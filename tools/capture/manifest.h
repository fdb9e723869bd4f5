/* What a capture may hold. Only what is listed gets in, since the kernel keeps serial numbers in
 * unlikely places: a CPU's topology has its ppin, and a battery's name its Bluetooth address. */
#pragma once

/* Both are globs, and `names` has several, between blanks. */
struct file_set {
    const char *directory, *names;
};

/* A file of which only the lines that start with these keys are kept, and the blank ones. */
struct excerpt {
    const char *path;
    const char *const *keys; /* globs, for what comes before a colon or the first number */
};

/* Each ends at one that is zeroed. */
extern const struct file_set captured_files[];
extern const struct excerpt captured_excerpts[];

/* The `names` for directories that must be searched for. */
#define CHIP_FILES                                                                                 \
    "name temp*_input temp*_label temp*_crit power*_input power*_label power*_average "            \
    "power*_average_interval"
#define ZONE_FILES   "type temp device/description"
#define CGROUP_FILES "cpu.max cpu.stat cpu.cfs_quota_us cpu.cfs_period_us"
