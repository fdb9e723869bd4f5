/* Plain loops, of which an index is a chunk: two that memory limits, one that cannot scale on any
 * machine, and one that scales on all. */
#include "kernels.h"

#include <stdatomic.h>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

enum { CHUNK = 8192, FILL_CHUNKS = 1536, TRIAD_CHUNKS = 640 };
enum { CHAINS = 256, CHAIN_STEPS = 8192 };

static double *filled, *a, *b, *c, fill_value, triad_factor;
static uint64_t chains[CHAINS][16], locked_state, locked_steps;
static atomic_bool lock;

void fill_range(size_t begin, size_t end, void *data)
{
    double value = *(double *)data, *out = filled;
#ifdef __SSE2__
    for (size_t i = begin * CHUNK; i < end * CHUNK; i += 2)
        _mm_stream_pd(out + i, _mm_set1_pd(value));
    _mm_sfence();
#else
    for (size_t i = begin * CHUNK; i < end * CHUNK; i++)
        out[i] = value;
#endif
}

static bool all_equal(const double *values, size_t count, double expected)
{
    for (size_t i = 0; i < count; i++)
        if (values[i] != expected)
            return false;
    return true;
}

static void fill_prepare(void *context)
{
    (void)context;
    filled = allocate(FILL_CHUNKS, CHUNK * sizeof *filled);
}

static void fill_round(void *context)
{
    fill_value++;
    fill_loop(context, FILL_CHUNKS, &fill_value);
}

static bool fill_is_right(void)
{
    return all_equal(filled, FILL_CHUNKS * CHUNK, fill_value);
}

void triad_range(size_t begin, size_t end, void *data)
{
    double factor = *(double *)data;
    for (size_t i = begin * CHUNK; i < end * CHUNK; i++)
        a[i] = b[i] + factor * c[i];
}

static void triad_prepare(void *context)
{
    (void)context;
    a = allocate(TRIAD_CHUNKS, CHUNK * sizeof *a);
    b = allocate(TRIAD_CHUNKS, CHUNK * sizeof *b);
    c = allocate(TRIAD_CHUNKS, CHUNK * sizeof *c);
    for (size_t i = 0; i < TRIAD_CHUNKS * CHUNK; i++) {
        b[i] = 1;
        c[i] = 2;
    }
}

static void triad_round(void *context)
{
    triad_factor++;
    triad_loop(context, TRIAD_CHUNKS, &triad_factor);
}

static bool triad_is_right(void)
{
    return all_equal(a, TRIAD_CHUNKS * CHUNK, 1 + triad_factor * 2);
}

static uint64_t run_chain(uint64_t state, uint64_t steps)
{
    while (steps-- > 0)
        state = scramble(state);
    return state;
}

/* All the work is under one spin lock, so a second worker only burns a CPU. */
void locked_range(size_t begin, size_t end, void *data)
{
    (void)data;
    for (size_t i = begin; i < end; i++) {
        while (lock || atomic_exchange(&lock, true))
            continue;
        locked_steps += CHAIN_STEPS;
        locked_state = run_chain(locked_state, CHAIN_STEPS);
        lock = false;
    }
}

static long locked_rounds;

static void locked_round(void *context)
{
    locked_rounds++;
    locked_loop(context, CHAINS, NULL);
}

static bool locked_is_right(void)
{
    return locked_steps == (uint64_t)locked_rounds * CHAINS * CHAIN_STEPS;
}

void compute_range(size_t begin, size_t end, void *data)
{
    (void)data;
    for (size_t i = begin; i < end; i++)
        chains[i][0] = run_chain(chains[i][0], 2 * CHAIN_STEPS);
}

static void compute_round(void *context)
{
    compute_loop(context, CHAINS, NULL);
}

static bool compute_is_right(void)
{
    for (size_t i = 0; i < CHAINS; i++)
        if (chains[i][0] == 0 || chains[i][0] != chains[0][0])
            return false;
    return true;
}

const struct kernel fill_kernel = {
    .name = "fill", .prepare = fill_prepare, .round = fill_round, .is_right = fill_is_right};
const struct kernel triad_kernel = {
    .name = "triad", .prepare = triad_prepare, .round = triad_round, .is_right = triad_is_right};
const struct kernel locked_kernel = {
    .name = "locked", .round = locked_round, .is_right = locked_is_right};
const struct kernel compute_kernel = {
    .name = "compute", .round = compute_round, .is_right = compute_is_right};
