#include "load/working_set.h"

#include "base/clock.h"
#include "base/number.h"
#include "base/sysroot.h"
#include "base/text.h"
#include "load/calibration_cache.h"
#include "load/kernel_variants.h"
#include "load/line_buffer.h"

#include <math.h>

#define KIB 1024.0
#define MIB (KIB * KIB)

enum { TIMED_LOADS = 20000, TIMINGS = 5 };

/* Memory is at least three times as slow as L3, so this is reached with a minority of misses. */
#define SLOWER_THAN_L3 2.0
#define SIZE_STEP      1.5

struct cache_sizes {
    double l1, l2, l3;
};

static struct cache_sizes advertised_caches(const struct machine *machine)
{
    double bytes[4] = {0};
    char type[32], size[32];
    int64_t level;
    uint64_t kib;
    struct path_list found = sysroot_glob(CPU_DIRECTORY "/cpu%u/cache/index*", machine->cpus[0].id);
    for (size_t i = 0; i < found.count; i++)
        if (sysroot_number(&level, "%s/level", found.paths[i]) == 0 && level >= 1 && level <= 3 &&
            sysroot_text(type, sizeof type, "%s/type", found.paths[i]) == 0 &&
            !starts_with(type, "Instruction") &&
            sysroot_text(size, sizeof size, "%s/size", found.paths[i]) == 0 &&
            scan_u64(&(const char *){size}, &kib))
            bytes[level] = (double)kib * KIB;
    path_list_free(&found);

    /* Much Arm firmware gives no sizes. */
    if (bytes[1] == 0 || bytes[2] == 0)
        return (struct cache_sizes){64 * KIB, MIB, 32 * MIB};
    return (struct cache_sizes){bytes[1], bytes[2], bytes[3]};
}

size_t l2_cache_bytes(const struct machine *machine)
{
    return (size_t)advertised_caches(machine).l2;
}

static double load_latency_ns(double bytes)
{
    struct line_buffer buffer;
    const struct kernels *kernels;
    size_t lines = (size_t)bytes / LINE_BYTES;
    if (variant_choose(NULL, "asm", &kernels) < 0 || line_buffer_open(&buffer, (size_t)bytes) < 0)
        return NAN;
    link_random_cycle(buffer.start, lines);

    double min_ns = INFINITY;
    const void *line = kernels->chase(buffer.start, lines);
    for (int timing = 0; timing < TIMINGS; timing++) {
        int64_t start_ns = monotonic_ns();
        line = kernels->chase(line, TIMED_LOADS);
        min_ns = fmin(min_ns, (double)(monotonic_ns() - start_ns) / TIMED_LOADS);
    }
    line_buffer_close(&buffer);
    return min_ns;
}

static double measure_l3(struct cache_sizes caches)
{
    double bytes = 2 * caches.l2, limit_ns = SLOWER_THAN_L3 * load_latency_ns(bytes);
    while (bytes * SIZE_STEP <= caches.l3 && load_latency_ns(bytes * SIZE_STEP) <= limit_ns)
        bytes *= SIZE_STEP;
    return bytes;
}

size_t usable_l3_bytes(const struct machine *machine)
{
    struct cache_sizes caches = advertised_caches(machine);
    if (caches.l3 == 0)
        return 0;
    json_t *stored = calibration_cache_get(machine, "usable_l3_bytes");
    double bytes = json_number_value(stored);
    json_decref(stored);
    if (bytes < 2 * caches.l2 || bytes > fmax(caches.l3, 2 * caches.l2)) {
        bytes = measure_l3(caches);
        calibration_cache_put(machine, "usable_l3_bytes", json_integer((json_int_t)bytes));
    }
    return (size_t)bytes;
}

static double sharers_of_l3(const struct worker_placement *placement, size_t workers)
{
    size_t count = 0;
    for (size_t i = 0; i < workers && i < placement->count; i++)
        count += placement->cpus[i]->l3cache == placement->cpus[0]->l3cache;
    return (double)count;
}

static double clamp(double value, double min, double max)
{
    return fmax(min, fmin(value, max));
}

int working_set_for(const struct machine *machine, const struct worker_placement *placement,
                    size_t workers, enum prony_reach reach, bool with_streaming, size_t *bytes)
{
    struct cache_sizes caches = advertised_caches(machine);
    if (reach == PRONY_IN_L2) {
        *bytes = (size_t)fmin(4 * caches.l1, caches.l2 / 2);
        return 0;
    }

    double usable = (double)usable_l3_bytes(machine), sharers = sharers_of_l3(placement, workers);
    if (reach == PRONY_IN_L3) {
        /* Half, since the share left by noisy neighbours varies. Streaming evicts lines that are
         * not reused soon, so beside it the buffer is the smallest that overflows L2. */
        *bytes =
            (size_t)clamp(with_streaming ? 0 : usable / 2 / sharers, 2 * caches.l2, 4 * caches.l2);
        return usable > 0 ? 0 : fail(-ENOTSUP, "this machine has no L3 cache");
    }

    /* Workers that share an L3 fill it together, unless one of them is descheduled. */
    double total = fmax(fmax(2 * caches.l3, 4 * usable), 8 * caches.l2);
    *bytes = (size_t)clamp(64 * MIB, total / sharers, total);
    return 0;
}
