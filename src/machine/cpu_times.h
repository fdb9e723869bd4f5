/* /proc/stat: how each CPU has spent its time. */
#pragma once

#include "base/sysroot.h"
#include "machine/machine.h"

enum { CPU_TIME_FIELDS = 8 };

/* Microseconds between the last two reads. */
struct cpu_time {
    bool known; /* the CPU was listed both times */
    uint64_t busy_us, steal_us, total_us;

    bool listed;
    uint64_t fields[CPU_TIME_FIELDS];
};

struct cpu_times {
    const struct machine *machine;
    struct cpu_time *cpus; /* in the machine's order */
    char *text;            /* the whole file, for its other lines */

    struct kernel_file file;
    size_t text_size;
    uint64_t tick_us;
};

/* Takes the first reading too. Close it even after a failure. */
int cpu_times_open(struct cpu_times *times, const struct machine *machine);
void cpu_times_close(struct cpu_times *times);

/* After a failure nothing is known, and the next success covers the gap. */
int cpu_times_read(struct cpu_times *times);

/* Whether it was busy for a fifth of the time or more. */
static inline bool cpu_is_busy(const struct cpu_time *time)
{
    return time->known && time->busy_us > 0 && 5 * time->busy_us >= time->total_us;
}
