#include "load_capture/memory_model.h"

#include "load/memory_walk.h"

#include <math.h>

/* A replay's loads run in user space. Its switches and faults need some user time too, which is at
 * most this share of their system time. */
#define USER_TIME_OF_SYSTEM_TIME 0.2
#define MAX_STALL_SHARE          0.99

/* Loads that would fill this much of the time one after another are all taken to be waited for. */
#define EXPOSED_SHARE 0.6

/* A buffer hits in L3 if it is this many times the size of L2, and is reused this soon. */
#define MIN_L2_MULTIPLE 2
#define L3_SURVIVAL_S   1e-3

/* Less is within the noise, and not worth a replay's buffers. */
#define MIN_STALL_SHARE 0.005

/* The error of an eviction rate, as a factor; and how much further a range extends. */
#define RATE_TOLERANCE 1.1
#define RANGE_MARGIN   1.5

/* The probe cannot tell other guests' traffic from the workload's. A range allows for this share of
 * the reference stream. */
#define NEIGHBOURS_STREAM_SHARE 0.25

/* An L3 adapts its replacement policy, and may keep lines this many times as long as it did during
 * the calibration. */
#define MAX_RETENTION 4

/* A process with less user time may be copying files, which are not in its resident set. */
#define SELF_CONTAINED_USER_SHARE 0.9

/* A range of the stall time from here to 100% says nothing. */
#define NEGLIGIBLE_STALL_PCT 5

enum { BISECTIONS = 20 };

/* The share of the CPU time spent in each reference load. */
struct load_mix {
    double shares[REFERENCE_LOADS];
};

static struct eviction_rates above_background(const struct probe_calibration *calibration,
                                              struct eviction_rates rates, double factor)
{
    struct eviction_rates background = calibration->loads[REGISTERS_ONLY].evictions;
    return (struct eviction_rates){fmax(0, rates.l2 - factor * background.l2),
                                   fmax(0, rates.l3 - factor * background.l3)};
}

static struct eviction_rates rates_of(const struct probe_calibration *calibration,
                                      enum reference_load load)
{
    return above_background(calibration, calibration->loads[load].evictions, 1);
}

static bool is_self_contained(const struct memory_evidence *evidence)
{
    return evidence->user_share > SELF_CONTAINED_USER_SHARE;
}

/* The evictions that one thread of the workload caused, if the background was `background` times as
 * strong as during the calibration, and L3 kept the probe's lines `retention` times as long. */
static struct eviction_rates own_evictions(const struct probe_calibration *calibration,
                                           const struct memory_evidence *evidence,
                                           double background, double retention)
{
    struct eviction_rates own = above_background(calibration, evidence->evictions, background),
                          stream = rates_of(calibration, STREAM);
    own.l2 /= fmax(1, evidence->busy_share);
    own.l3 /= fmax(1, evidence->busy_share);

    /* What is too fast for a chase in L3 is a stream, if L3's policy can have hidden it. But the
     * kernel's code and buffers fill L2 as fast without coming from memory. */
    double chase_l2 = rates_of(calibration, CHASE_IN_L3).l2;
    double streamed = is_self_contained(evidence) && stream.l2 > chase_l2
                          ? (own.l2 - chase_l2) / (stream.l2 - chase_l2)
                          : 0;
    own.l3 = fmax(retention * own.l3, fmin(MAX_RETENTION * own.l3, streamed * stream.l3));

    /* Other cores evict from L3 too, but the thread's own lines must have passed through L2. */
    bool fits_l3 =
        evidence->resident_bytes < calibration->l3_bytes / 2 && is_self_contained(evidence);
    own.l3 = fits_l3 ? 0 : fmin(own.l3, RATE_TOLERANCE * own.l2 * stream.l3 / stream.l2);
    return own;
}

static double l2_rate_of_misses(const struct probe_calibration *calibration, struct load_mix mix)
{
    return mix.shares[CHASE_IN_MEMORY] * rates_of(calibration, CHASE_IN_MEMORY).l2 +
           mix.shares[STREAM] * rates_of(calibration, STREAM).l2;
}

/* `dependent` is the share of the loads that the workload waits for. The other misses are streamed,
 * and the other hits cost nothing. */
static struct load_mix mix_for(const struct probe_calibration *calibration,
                               struct eviction_rates own, double dependent)
{
    struct load_mix mix = {0};
    mix.shares[CHASE_IN_MEMORY] = dependent * own.l3 / rates_of(calibration, CHASE_IN_MEMORY).l3;
    mix.shares[STREAM] = (1 - dependent) * own.l3 / rates_of(calibration, STREAM).l3;
    mix.shares[CHASE_IN_L3] = dependent * fmax(0, own.l2 - l2_rate_of_misses(calibration, mix)) /
                              rates_of(calibration, CHASE_IN_L3).l2;
    return mix;
}

static double stall_share(struct load_mix mix)
{
    return mix.shares[CHASE_IN_L3] + mix.shares[CHASE_IN_MEMORY] + mix.shares[STREAM];
}

/* The mix with the most dependent loads, up to `dependent`, that takes no more time than there is
 * and evicts no more from L2 than was seen. */
static struct load_mix feasible_mix(const struct probe_calibration *calibration,
                                    struct eviction_rates own, double dependent, double max_share)
{
    double low = 0, high = dependent;
    for (int i = 0; i < BISECTIONS; i++) {
        double middle = (low + high) / 2;
        struct load_mix mix = mix_for(calibration, own, middle);
        bool is_feasible = stall_share(mix) <= max_share &&
                           l2_rate_of_misses(calibration, mix) <= RATE_TOLERANCE * own.l2;
        *(is_feasible ? &low : &high) = middle;
    }
    struct load_mix mix = mix_for(calibration, own, low);
    mix.shares[STREAM] = fmin(mix.shares[STREAM], max_share);
    return mix;
}

/* Per second of CPU time. */
static double lines_of(const struct probe_calibration *calibration, struct load_mix mix,
                       enum reference_load load)
{
    return mix.shares[load] * calibration->loads[load].lines_per_s;
}

static double traffic_of(const struct probe_calibration *calibration, struct load_mix mix)
{
    return LINE_BYTES * (lines_of(calibration, mix, CHASE_IN_MEMORY) +
                         lines_of(calibration, mix, STREAM) * (1 + STREAM_WRITTEN_SHARE));
}

/* The bytes that one worker's hits touch before its lines would have left L3. */
static double bytes_kept_in_l3(const struct probe_calibration *calibration,
                               const struct memory_evidence *evidence, struct load_mix mix)
{
    return lines_of(calibration, mix, CHASE_IN_L3) * fmin(evidence->busy_share, 1) * LINE_BYTES *
           L3_SURVIVAL_S;
}

/* The probe tells only which levels overflow, so the resident set gives the other bound. */
static struct probed_estimate estimate_footprint(const struct probe_calibration *calibration,
                                                 const struct memory_evidence *evidence,
                                                 struct load_mix mix, size_t workers)
{
    double l2 = calibration->l2_bytes, l3 = calibration->l3_bytes / (double)workers;
    if (evidence->evictions.l2 < rates_of(calibration, CHASE_IN_MEMORY).l2 / 4)
        return (struct probed_estimate){l2 / 2, 0, l2};

    double least = MIN_L2_MULTIPLE * l2,
           high = fmax(least, fmin(l2 + l3, evidence->resident_bytes));
    double kept = fmax(least, bytes_kept_in_l3(calibration, evidence, mix));
    return (struct probed_estimate){fmin(sqrt(least * high), kept), l2, high};
}

static void fill_estimates(const struct probe_calibration *calibration,
                           const struct memory_evidence *evidence, struct load_mix mix,
                           struct load_level *level)
{
    struct eviction_rates least = own_evictions(calibration, evidence, 3, 1),
                          most = own_evictions(calibration, evidence, 0, MAX_RETENTION);
    least.l3 = fmax(0, least.l3 - NEIGHBOURS_STREAM_SHARE * rates_of(calibration, STREAM).l3);
    double margin = RANGE_MARGIN / fmin(evidence->busy_share, 1), cpus = evidence->busy_cpus;
    struct load_mix least_dependent = feasible_mix(calibration, least, 1, 1);
    double stall = 100 * stall_share(mix), traffic = cpus * traffic_of(calibration, mix);

    level->estimates[STALL_PCT] = (struct probed_estimate){
        stall,
        fmin(stall, 100 * stall_share(mix_for(calibration, least, 0))) / RANGE_MARGIN,
        fmin(100, margin * fmax(stall, 100 * stall_share(mix_for(calibration, most, 1)))),
    };
    level->estimates[MEMORY_TRAFFIC] = (struct probed_estimate){
        traffic,
        fmin(traffic, cpus * traffic_of(calibration, least_dependent)) / RANGE_MARGIN,
        fmax(traffic, cpus * traffic_of(calibration, mix_for(calibration, most, 0))) * margin,
    };
    level->estimates[CACHE_FOOTPRINT] =
        estimate_footprint(calibration, evidence, mix, level->workers);
}

/* The kernel's copies evict as many lines as user code that waits for each load. Replaying them as
 * such loads would turn a pipeline into a program that depends on memory. */
static bool may_be_the_kernels(const struct memory_evidence *evidence,
                               const struct probed_estimate *stall)
{
    return !is_self_contained(evidence) && stall->low < NEGLIGIBLE_STALL_PCT && stall->high >= 100;
}

void memory_model_apply(const struct probe_calibration *calibration,
                        const struct memory_evidence *evidence, struct load_level *level)
{
    /* The less time the loads would fill, the more other work there is to hide them behind. */
    struct eviction_rates own = own_evictions(calibration, evidence, 1, 1);
    double dependent = fmin(1, stall_share(mix_for(calibration, own, 1)) / EXPOSED_SHARE);
    double user = evidence->user_share;
    double max_share = fmax(0, MAX_STALL_SHARE * user - USER_TIME_OF_SYSTEM_TIME * (1 - user));
    struct load_mix mix = feasible_mix(calibration, own, dependent, max_share);

    /* Rare hits would come round to each line too late, and be misses in a replay. */
    if (bytes_kept_in_l3(calibration, evidence, mix) < MIN_L2_MULTIPLE * calibration->l2_bytes)
        mix.shares[CHASE_IN_L3] = 0;
    fill_estimates(calibration, evidence, mix, level);
    level->is_probed = !may_be_the_kernels(evidence, &level->estimates[STALL_PCT]);
    if (!level->is_probed || stall_share(mix) < MIN_STALL_SHARE)
        return;

    double mean_cycles = load_level_mean(level).rates[USER_CYCLES];
    for (size_t i = 0; mean_cycles > 0 && i < level->step_count; i++) {
        double *rates = level->steps[i].rates;
        double cpus = evidence->busy_cpus * rates[USER_CYCLES] / mean_cycles;
        double streamed = cpus * lines_of(calibration, mix, STREAM) * LINE_BYTES;
        rates[STALL_CYCLES] = rates[USER_CYCLES] * stall_share(mix) / user;
        rates[PRONY_L3_HITS] = cpus * lines_of(calibration, mix, CHASE_IN_L3);
        rates[PRONY_L3_MISSES] = cpus * lines_of(calibration, mix, CHASE_IN_MEMORY);
        rates[PRONY_MEM_READ] = streamed + rates[PRONY_L3_MISSES] * LINE_BYTES;
        rates[PRONY_MEM_WRITE] = streamed * STREAM_WRITTEN_SHARE;
    }
}
