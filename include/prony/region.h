/*
 * Regions: the time, energy, clock, heat and memory contention of named parts of a program.
 *
 *     prony_region_begin("solve");
 *     solve();
 *     prony_region_end("solve");
 *
 * `prony stat` shows the regions of the command that it runs; prony_regions_read() gives them to
 * the program itself. Any thread may call these, but no signal handler. Errors and option structs
 * are as in board.h.
 */
#ifndef PRONY_REGION_H
#define PRONY_REGION_H

#include <prony/board.h>

#ifdef __cplusplus
extern "C" {
#endif

struct prony_region_options {
    size_t size;
    int64_t interval_ns; /* between readings of energy, from 1 ms to 1 s; 0 means 10 ms */

    /* Up to 8 events to count for each thread, named as for `prony stat -e`; "" for none. NULL
     * means $PRONY_REGION_EVENTS, or else cycles and instructions where those can be read without
     * a system call. */
    const char *events;
};

/* Starts measuring, which the first region would otherwise do with the defaults. `options` may be
 * NULL. Fails with -EBUSY once measuring has started. */
int prony_region_setup(const struct prony_region_options *options);

/*
 * Regions nest within a thread, and are known by their path: "solve/assemble". A name has 1 to 100
 * bytes, and is copied. A program may have 4,096 paths, each up to 64 deep; a region that begins
 * directly within itself stays one region. Call prony_region_end even where the beginning failed.
 *
 * An end with no beginning fails with -EINVAL. So does one that skips the ends of inner regions,
 * though it ends them all. A thread's exit ends its regions. The child of a fork starts from zero,
 * within the regions of the thread that forked.
 */
int prony_region_begin(const char *name);
int prony_region_end(const char *name);

/* The results so far, from every thread, with open regions counted up to now. Where the energy is a
 * daemon's, this may wait for two of its frames. */
struct prony_regions;

int prony_regions_read(struct prony_regions **regions);
void prony_regions_free(struct prony_regions *regions);

/* Each region comes before those within it. Gives NULL past the last. */
const char *prony_regions_path(const struct prony_regions *regions, size_t index);

/*
 * One figure of a region, those within it included, or of the whole run for a NULL path. It is NAN
 * where it is unknown.
 *
 *     calls, time_s       summed over the threads
 *     energy_j, power_w   the machine's while the region was open, where a sensor measures it
 *     wall_energy_estimate_j, wall_power_estimate_w    the process's, by model, where none does
 *     clock_mhz, mem_contention_pct    means
 *     temp_c              the peak
 *     cycles, instructions, ...        the counts of its threads
 */
double prony_regions_value(const struct prony_regions *regions, const char *path,
                           const char *meter);

enum prony_region_flag {
    PRONY_REGION_BRIEF = 1, /* its mean call is shorter than the time between energy readings */
    PRONY_REGION_SHARED = 2 /* it ran beside another region, and has only its share of the energy */
};

uint64_t prony_regions_flags(const struct prony_regions *regions, const char *path);

/* All of it, for people or for scripts. Free the text. NULL means that memory ran out. */
char *prony_regions_table(const struct prony_regions *regions);
char *prony_regions_json(const struct prony_regions *regions);

#ifdef __cplusplus
}
#endif

#endif
