#include "load_capture/probe_calibration.h"

#include "load/calibration.h"
#include "load/calibration_cache.h"
#include "load/memory_walk.h"
#include "load/working_set.h"

#include <math.h>
#include <sched.h>

#define CACHE_KEY    "eviction_probe"
#define LOAD_TIME    (450 * MILLISECOND)
#define PROBE_BUDGET 0.05

/* With less of its CPU, the probe would measure some other program too. */
#define MIN_CPU_SHARE 0.85

enum { BATCH_LINES = 3 << 10, BATCH_INSTRUCTIONS = 1 << 18 };

/* Loads that the probe can tell apart differ by at least this factor. */
#define MIN_CONTRAST 2

struct reference_run {
    enum reference_load load;
    double lines, cpu_s;
};

static int fire_batch(enum reference_load load, struct trigger_instance *instances)
{
    if (load != STREAM)
        return trigger_instance_fire(instances,
                                     load == REGISTERS_ONLY ? BATCH_INSTRUCTIONS : BATCH_LINES);
    uint64_t bytes = BATCH_LINES * LINE_BYTES;
    uint64_t written = (uint64_t)(STREAM_WRITTEN_SHARE * (double)bytes);
    int status = trigger_instance_fire(&instances[0], bytes - written);
    return status < 0 ? status : trigger_instance_fire(&instances[1], written);
}

static int run_reference(struct load_worker *worker, void *context)
{
    struct reference_run *run = context;
    int status = 0;
    worker_pool_await_start(worker);
    int64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    while (status == 0 && worker_pool_is_running(worker->pool)) {
        status = fire_batch(run->load, worker->instances);
        run->lines += BATCH_LINES;
    }
    run->cpu_s = seconds_of(clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);
    return status;
}

static int probe_reference(struct reference_run *run, struct eviction_curve *curve,
                           const struct machine *machine, const struct worker_placement *one_cpu)
{
    static const size_t events[] = {
        [REGISTERS_ONLY] = PRONY_INSTRUCTIONS,
        [CHASE_IN_L3] = PRONY_L3_HITS,
        [CHASE_IN_MEMORY] = PRONY_L3_MISSES,
        [STREAM] = PRONY_MEM_READ,
    };
    struct worker_pool_config config = {
        .workers = 1,
        .trigger_count = run->load == STREAM ? 2 : 1,
        .triggers = {probed_trigger_config(events[run->load]),
                     probed_trigger_config(PRONY_MEM_WRITE)},
        .work = run_reference,
        .context = run,
    };
    struct worker_pool pool;
    struct eviction_probe probe = {one_cpu, .budget = PROBE_BUDGET};
    int status = worker_pool_open(&pool, machine, one_cpu, &config);
    if (status == 0) {
        worker_pool_start(&pool);
        if ((status = eviction_probe_start(&probe, machine)) == 0)
            status = worker_pool_finish(&pool, pool.start_ns + LOAD_TIME);
    }
    eviction_probe_stop(&probe);
    worker_pool_close(&pool);
    *curve = probe.curve;
    if (status == 0 && run->cpu_s < MIN_CPU_SHARE * seconds_of(LOAD_TIME))
        return fail(-EBUSY, "no CPU was free for calibrating the probe");
    if (status == 0 && (status = eviction_curve_check(curve)) < 0)
        return fail(status, "while calibrating, %s", error_text());
    return status;
}

static bool has_contrast(const struct probe_calibration *calibration)
{
    const struct reference_reading *loads = calibration->loads;
    for (size_t load = 0; load < REFERENCE_LOADS; load++)
        if (!(loads[load].lines_per_s > 0 && loads[load].evictions.l2 >= 0 &&
              loads[load].evictions.l3 >= 0))
            return false;
    struct eviction_rates quiet = loads[REGISTERS_ONLY].evictions;
    return calibration->l3_ns > fmax(0, MIN_CONTRAST * calibration->l2_ns) &&
           calibration->l2_bytes > 0 && calibration->l3_bytes > calibration->l2_bytes &&
           loads[CHASE_IN_L3].evictions.l2 > MIN_CONTRAST * quiet.l2 &&
           loads[CHASE_IN_MEMORY].evictions.l2 > quiet.l2 &&
           loads[CHASE_IN_MEMORY].evictions.l3 > MIN_CONTRAST * quiet.l3 &&
           loads[STREAM].evictions.l2 > MIN_CONTRAST * quiet.l2 &&
           loads[STREAM].evictions.l3 > MIN_CONTRAST * loads[CHASE_IN_MEMORY].evictions.l3;
}

static void write_cache(const struct probe_calibration *calibration, const struct machine *machine)
{
    json_t *loads = json_array();
    for (const struct reference_reading *load = calibration->loads;
         load < calibration->loads + REFERENCE_LOADS; load++)
        json_array_append_new(
            loads, json_pack("[fff]", load->evictions.l2, load->evictions.l3, load->lines_per_s));
    calibration_cache_put(machine, CACHE_KEY,
                          json_pack("{s[ff] s[ff] so}", "hit_ns", calibration->l2_ns,
                                    calibration->l3_ns, "bytes", calibration->l2_bytes,
                                    calibration->l3_bytes, "loads", loads));
}

bool probe_calibration_read(struct probe_calibration *calibration, const struct machine *machine)
{
    json_t *entry = calibration_cache_get(machine, CACHE_KEY), *loads;
    bool is_read =
        json_unpack(entry, "{s[FF] s[FF] so}", "hit_ns", &calibration->l2_ns, &calibration->l3_ns,
                    "bytes", &calibration->l2_bytes, &calibration->l3_bytes, "loads", &loads) == 0;
    for (size_t i = 0; is_read && i < REFERENCE_LOADS; i++) {
        struct reference_reading *load = &calibration->loads[i];
        is_read = json_unpack(json_array_get(loads, i), "[FFF]", &load->evictions.l2,
                              &load->evictions.l3, &load->lines_per_s) == 0;
    }
    json_decref(entry);
    return is_read && has_contrast(calibration);
}

/* The scheduler will have put this thread on an idle CPU, if there is one. */
static struct worker_placement current_cpu(const struct worker_placement *allowed)
{
    size_t index = allowed->count - 1;
    for (int id = sched_getcpu(); index > 0 && (int)allowed->cpus[index]->id != id;)
        index--;
    return (struct worker_placement){allowed->cpus + index, 1, 1};
}

int probe_calibration_measure(struct probe_calibration *calibration, const struct machine *machine,
                              const struct worker_placement *allowed)
{
    struct eviction_curve curves[REFERENCE_LOADS];
    struct worker_placement one_cpu = current_cpu(allowed);
    for (enum reference_load load = 0; load < REFERENCE_LOADS; load++) {
        struct reference_run run = {load};
        int status = probe_reference(&run, &curves[load], machine, &one_cpu);
        if (status < 0)
            return status;
        calibration->loads[load].lines_per_s = run.lines / run.cpu_s;
    }

    calibration->l2_ns = eviction_curve_hit_ns(&curves[REGISTERS_ONLY], 0, 2);
    calibration->l3_ns =
        eviction_curve_hit_ns(&curves[CHASE_IN_L3], DELAY_BINS - 4, DELAY_BINS - 1);
    calibration->l2_bytes = (double)l2_cache_bytes(machine);
    calibration->l3_bytes = (double)usable_l3_bytes(machine);
    for (size_t load = 0; load < REFERENCE_LOADS; load++)
        calibration->loads[load].evictions =
            eviction_curve_rates(&curves[load], calibration->l2_ns, calibration->l3_ns);
    if (!has_contrast(calibration))
        return fail(-ENOTSUP, "the probe could not tell known loads apart, as happens beside a "
                              "noisy neighbour");
    write_cache(calibration, machine);
    return 0;
}
