/*
 * Regions measure the time, CPU time, energy, clock frequency, temperature and memory contention of
 * named parts of a program.
 *
 *     prony_region_begin("solve");
 *     solve();
 *     prony_region_end("solve");
 *
 * `prony stat` reports the regions of the command that it runs, and a program can read its own
 * results with prony_regions_read(). These functions are thread-safe, but must not be called from a
 * signal handler. Errors and option structs follow the conventions in board.h.
 */
#ifndef PRONY_REGION_H
#define PRONY_REGION_H

#include <prony/board.h>

#ifdef __cplusplus
extern "C" {
#endif

struct prony_region_options {
    size_t size;
    int64_t interval_ns; /* energy sampling interval, from 1 ms to 1 s; 0 means 10 ms */

    /*
     * Up to 8 events to count per thread, named as for `prony stat -e`, or "" for none. NULL means
     * $PRONY_REGION_EVENTS. If that is not set either, cycles and instructions are counted,
     * provided that they can be read without a system call.
     */
    const char *events;
};

/*
 * Starts measuring. This call is optional: without it, the first region starts measuring with the
 * default options. `options` may be NULL. Fails with -EBUSY if measuring has already started.
 */
int prony_region_setup(const struct prony_region_options *options);

/*
 * Begin and end a region. Regions nest within a thread, and are identified by their path, such as
 * "solve/assemble". A name is 1 to 100 bytes long, and is copied. A program may have up to 4,096
 * paths, each up to 64 levels deep. A region that begins directly inside itself, as in recursion,
 * remains one region. Call prony_region_end() even if prony_region_begin() failed.
 *
 * The outermost regions of other threads are nested in the region that the main thread has open
 * around them, such as one around an OpenMP parallel construct.
 *
 * Ending a region that was not begun fails with -EINVAL. Ending a region while inner regions are
 * still open also fails with -EINVAL, but ends all of them. When a thread exits, its regions end.
 * After fork(), the child's totals start at zero, and the regions that were open in the forking
 * thread remain open.
 */
int prony_region_begin(const char *name);
int prony_region_end(const char *name);

/*
 * Begins a region without counting a call. A coroutine ends its regions before it is suspended, and
 * resumes them when it continues.
 */
int prony_region_resume(const char *name);

/*
 * Counts a mistake in the results, as a failed call does. A binding for another language uses it to
 * say that the regions' figures are unreliable, and why. The first message is kept.
 */
void prony_region_note_mistake(const char *message);

/*
 * Sends this process's results to the `prony stat` or `prony log` that runs it, if there is one.
 * exit() does that too, so call it only before _exit() or exec. Only a process's first call counts.
 */
void prony_regions_send(void);

/*
 * A snapshot of the results of all threads. Regions that are still open are counted up to the time
 * of the snapshot. If energy readings come from a daemon, prony_regions_read() may block for two of
 * the daemon's frames.
 */
struct prony_regions;

int prony_regions_read(struct prony_regions **regions);
void prony_regions_free(struct prony_regions *regions);

/*
 * Returns the path of the region at `index`, or NULL if `index` is past the end. Each region is
 * listed before the regions nested in it.
 */
const char *prony_regions_path(const struct prony_regions *regions, size_t index);

/*
 * Returns one meter of a region, including its nested regions, or of the whole run if `path` is
 * NULL. Returns NAN if the value is unknown. The meters are:
 *
 *     calls, time_s
 *         The number of calls and the elapsed time, summed over all threads.
 *     wall_s
 *         The time during which at least one thread was in the region. Power is energy over this.
 *     cpu_s
 *         The CPU time of its threads, of threads that are in no region, and of child processes.
 *     thread_min_s, thread_mean_s, thread_max_s, thread_imbalance_pct
 *         The spread of time_s over the threads, if there were several.
 *     energy_j, power_w
 *         The machine's energy and power while the region was open, if a sensor measures them.
 *     wall_energy_estimate_j, wall_power_estimate_w
 *         The energy and power that a model estimates from cpu_s, if there is no sensor.
 *     clock_mhz, mem_contention_pct
 *         The mean clock frequency and memory contention.
 *     temp_c
 *         The maximum temperature.
 *     cycles, instructions, ...
 *         The event counts of the threads that were in the region.
 */
double prony_regions_value(const struct prony_regions *regions, const char *path,
                           const char *meter);

enum prony_region_flag {
    PRONY_REGION_BRIEF = 1, /* the mean call is shorter than the energy sampling interval */
    PRONY_REGION_SHARED = 2 /* it overlapped another region, so the energy was divided */
};

uint64_t prony_regions_flags(const struct prony_regions *regions, const char *path);

/*
 * Format all the results as a text table or as JSON. The caller must free() the string. Both
 * functions return NULL if memory runs out.
 */
char *prony_regions_table(const struct prony_regions *regions);
char *prony_regions_json(const struct prony_regions *regions);

#ifdef __cplusplus
}
#endif

#endif
