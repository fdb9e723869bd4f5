/* Code that is correct only with the teams that it was promised. Each hazard runs until throttling
 * has been switched on and off several times. With WITH_BLAS, the hazards are OpenBLAS's. */
#include "cpus.h"

#include <stdatomic.h>

enum { MAX_THREADS = 64, SWITCHES = 6 };

static int promised;

#ifdef WITH_BLAS
void dgemm_(const char *, const char *, const int *, const int *, const int *, const double *,
            const double *, const int *, const double *, const int *, const double *, double *,
            const int *);

static void multiply(void)
{
    const int n = 160; /* large enough for OpenBLAS to divide among threads */
    const double one = 1, zero = 0;
    double *a = calloc(2 * n * n, sizeof *a), *product = a + n * n;
    for (int i = 0; i < n * n; i++)
        a[i] = i % n;
    dgemm_("N", "N", &n, &n, &n, &one, a, &n, a, &n, &zero, product, &n);
    for (int i = 0; i < n * n; i++)
        EXPECT(product[i] == i % n * (n * (n - 1) / 2));
    free(a);
}

static void multiply_in_loop(void)
{
#pragma omp parallel for
    for (int i = 0; i < 4; i++)
        multiply();
}

static void (*const hazards[])(void) = {multiply, multiply_in_loop};
#else
static void slot_for_each_thread(void)
{
    int slots[MAX_THREADS] = {0};
#pragma omp parallel
    slots[omp_get_thread_num()] = omp_get_num_threads();
    for (int i = 0; i < omp_get_max_threads(); i++)
        EXPECT(slots[i] == promised);
}

static void jobs_that_spin(void)
{
    atomic_int started = 0;
#pragma omp parallel for schedule(static)
    for (int job = 0; job < promised; job++)
        for (started++; started < promised;)
            continue;
}

static long calls_seen;
#pragma omp threadprivate(calls_seen)

static void threadprivate(void)
{
    static long calls;
    calls++;
#pragma omp parallel
    EXPECT(++calls_seen == calls);
}

static void nesting(void)
{
    int inner = omp_get_max_active_levels() > 1 ? 2 : 1, members = 0;
#pragma omp parallel reduction(+ : members)
#pragma omp parallel num_threads(2) reduction(+ : members)
    members++;
    EXPECT(members == promised * inner);
}

static void barriers_and_chunks(void)
{
    int values[MAX_THREADS] = {0};
#pragma omp parallel
    for (int round = 1; round <= 20; round++) {
#pragma omp for schedule(dynamic)
        for (int i = 0; i < MAX_THREADS; i++)
            values[i]++;
        for (int i = 0; i < MAX_THREADS; i++)
            EXPECT(values[i] == round);
#pragma omp barrier
    }
}

static void (*const hazards[])(void) = {slot_for_each_thread, jobs_that_spin, threadprivate,
                                        nesting, barriers_and_chunks};
#endif

static bool next_region_is_packed(void)
{
    bool packed = false;
#pragma omp parallel
#pragma omp master
    packed = is_packed();
    return packed;
}

int main(void)
{
    promised = omp_get_max_threads();
    for (size_t i = 0; i < sizeof hazards / sizeof *hazards; i++) {
        for (int switches = 0; switches < SWITCHES;) {
            switches += next_region_is_packed() != switches % 2;
            hazards[i]();
            EXPECT(!is_packed());
        }
    }
    return 0;
}
