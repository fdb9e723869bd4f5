/* Checks each task construct, and prints what a program can see of a taskloop's division. With
 * UNSUPPORTED defined as one of the functions at the end, it also uses that feature. */
#include "cpus.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdint.h>

#define PRAGMA(text) _Pragma(#text)
#define OPTIONAL     __attribute__((unused)) static inline

static long fib(int n, int cutoff)
{
    long a, b;
    if (n < 2)
        return n;
#pragma omp task shared(a) if (n % 7 != 0) final(n < cutoff)
    a = fib(n - 1, cutoff);
#pragma omp task shared(b) untied mergeable
    b = fib(n - 2, cutoff);
#pragma omp taskwait
    return a + b;
}

static void recursion(void)
{
    EXPECT(fib(20, 0) == 6765 && fib(20, 12) == 6765);
}

static void final_and_undeferred(void)
{
    int ran = 0;
    EXPECT(!omp_in_final());
#pragma omp task if (0) shared(ran)
    ran = !omp_in_final();
    EXPECT(ran);
#pragma omp task final(1)
    {
        int included = 0;
#pragma omp task shared(included)
        included = omp_in_final();
        EXPECT(included);
    }
#pragma omp taskwait
}

/* A variable-length array needs a copy function. */
static void firstprivate(void)
{
    for (int n = 1; n < 400; n += 19) {
        int values[n]; /* NOLINT(clang-diagnostic-vla) */
        _Alignas(128) char aligned = (char)n;
        for (int i = 0; i < n; i++)
            values[i] = n;
#pragma omp task firstprivate(values, aligned) if (n % 2)
        {
            EXPECT(values[n - 1] == n && aligned == (char)n && ((uintptr_t)&aligned & 127) == 0);
            values[0] = -1;
        }
        EXPECT(values[0] == n);
        values[n - 1] = 0;
    }
#pragma omp taskwait
}

static atomic_long done;

static void chain(long left)
{
    done++;
    if (left > 1) {
#pragma omp task
        chain(left - 1);
    }
}

/* The chain would overflow the stack if each task waited for the next. */
static void group_waits_for_descendants(void)
{
    done = 0;
#pragma omp taskgroup
    {
#pragma omp taskwait
        chain(100000);
    }
    EXPECT(done == 100000);
}

static void one_producer(void)
{
    done = 0;
    for (int i = 0; i < 20000; i++) {
#pragma omp task
        done++;
    }
#pragma omp taskwait
    EXPECT(done == 20000);
}

/* Random reads and writes must see what they would see in program order. */
static void dependences(void)
{
    enum { CELLS = 12 };
    unsigned cells[CELLS] = {0}, serial[CELLS] = {0}, seed = 1;
    for (unsigned i = 1; i <= 2000; i++) {
        int from = rand_r(&seed) % CELLS, to = rand_r(&seed) % CELLS;
        unsigned expected = serial[to] = serial[to] * 3 + serial[from] + i;
        omp_depend_t object __attribute__((unused));
#pragma omp depobj(object) depend(inout : cells[to])
        if (i % 3 == 0) { /* NOLINT(bugprone-branch-clone): the pragmas differ. */
#pragma omp task shared(cells) depend(in : cells[from]) depend(depobj : object)
            EXPECT((cells[to] = cells[to] * 3 + cells[from] + i) == expected);
        } else {
#pragma omp task shared(cells) depend(in : cells[from]) depend(inout : cells[to]) if (i % 500 != 1)
            EXPECT((cells[to] = cells[to] * 3 + cells[from] + i) == expected);
        }
        if (i % 700 == 0) {
#pragma omp taskwait depend(in : cells[to])
            EXPECT(cells[to] == expected);
        }
    }
    int last = 0, sum = 0;
#pragma omp taskgroup
#pragma omp task shared(cells, last) depend(in : cells[0])
    last = cells[0] == serial[0];
    EXPECT(last);
    for (int i = 0; i < 100; i++) {
#pragma omp task shared(sum) depend(mutexinoutset : sum)
        sum++;
    }
#pragma omp taskwait
    EXPECT(sum == 100);
}

/* A thread that waits inside a critical section must not start another task that enters it. */
static void waiting_with_a_lock(void)
{
    for (int i = 0; i < 20; i++) {
#pragma omp task
#pragma omp critical
        EXPECT(fib(12, 0) == 144);
    }
#pragma omp taskwait
}

/* These finish only if another thread takes one of them, even when throttled. */
static void tasks_that_spin(void)
{
    atomic_int started = 0;
    for (int i = 0; i < 2; i++) {
#pragma omp task shared(started)
        for (started++; atomic_load(&started) < 2;)
            continue;
    }
    while (started == 0)
        continue;
#pragma omp taskwait
}

/* The same addresses make a new graph in each round, whatever wait ended the last one. */
static void reused_graph(void)
{
    int cells[4] = {0};
    for (int round = 1; round <= 300; round++) {
#pragma omp taskgroup
        for (int i = 0; i < 4; i++) {
#pragma omp task shared(cells) depend(inout : cells[i]) depend(in : cells[(i + 3) % 4])
            {
                EXPECT(cells[(i + 3) % 4] == round - (i == 0));
#pragma omp task shared(cells) depend(out : cells[i])
                cells[i] += 2;
#pragma omp task shared(cells) depend(inout : cells[i])
                EXPECT(--cells[i] == round);
#pragma omp taskwait
            }
            if (round % 3 == 0) { /* NOLINT(bugprone-branch-clone): the pragmas differ. */
#pragma omp taskwait
            } else if (round % 3 == 1) {
#pragma omp taskwait depend(in : cells[i / 2])
            }
        }
        EXPECT(cells[3] == round);
    }
}

#define DIVISION(type, start, test, step, ...)                                                     \
    do {                                                                                           \
        atomic_ulong sum = 0;                                                                      \
        unsigned long place = 0;                                                                   \
        type last = 0;                                                                             \
        PRAGMA(omp taskloop shared(sum) firstprivate(place) lastprivate(last) __VA_ARGS__)         \
        for (type i = start; i test; i += step)                                                    \
            sum += ++place * (unsigned long)(last = i);                                            \
        printf("%lu %lu\n", (unsigned long)sum, (unsigned long)last);                              \
    } while (0)

static void taskloops(int n)
{
    const unsigned long long high = UINT64_MAX - 5;
    DIVISION(int, 0, < n, 1, );
    DIVISION(int, 0, < n, 1, grainsize(7));
    DIVISION(int, -5, < n, 3, num_tasks(6) if (0));
    DIVISION(long, n, > -9, -2, num_tasks(1000));
    DIVISION(unsigned long long, high - n, < high, 2, grainsize(4));
    DIVISION(unsigned long long, high, > high - n, -3, num_tasks(5) final(1));
#if __GNUC__ >= 12
    DIVISION(int, 0, < n, 1, grainsize(strict : 7));
#endif
}

static void barriers(void)
{
    done = 0;
#pragma omp parallel
    {
#pragma omp for
        for (int i = 0; i < 100; i++)
            chain(3);
        EXPECT(done == 300);
#pragma omp barrier
#pragma omp master
#pragma omp taskloop nogroup
        for (int i = 0; i < 100; i++)
            done++;
#pragma omp barrier
        EXPECT(done == 400);
#pragma omp barrier
#pragma omp sections
        {
            chain(50);
#pragma omp section
            chain(50);
        }
        EXPECT(done == 500);
#pragma omp barrier
#pragma omp taskgroup
        {
#pragma omp master
            chain(100);
#pragma omp barrier
            EXPECT(done == 600);
        }
#pragma omp barrier
#pragma omp task
#pragma omp parallel
        chain(2);
    }
    EXPECT(done == 600 + 2 * omp_get_max_threads());
}

OPTIONAL void task_reduction(void)
{
    int sum = 0;
#pragma omp taskloop reduction(+ : sum)
    for (int i = 0; i < 100; i++)
        sum += i;
    EXPECT(sum == 4950);
}

OPTIONAL void nest_lock(void)
{
    omp_nest_lock_t lock;
    omp_init_nest_lock(&lock);
    omp_set_nest_lock(&lock);
#pragma omp task if (0) shared(lock)
    EXPECT(!omp_test_nest_lock(&lock));
    omp_unset_nest_lock(&lock);
}

OPTIONAL void cancellation(void)
{
#pragma omp taskgroup
#pragma omp task
    {
#pragma omp cancel taskgroup
    }
}

OPTIONAL void nesting(void)
{
    omp_set_max_active_levels(2);
    for (int i = 0; i < 50; i++) {
#pragma omp task
        EXPECT(usleep(100) == 0 && omp_get_max_active_levels() == 2);
    }
#pragma omp taskwait
    omp_set_max_active_levels(1);
}

OPTIONAL void late_loading(void)
{
    EXPECT(dlopen("libm.so.6", RTLD_NOW));
}

OPTIONAL void taskyield(void){
#pragma omp taskyield
}

/* In a fixed-address program, a function whose address is taken is in the symbol hash table. */
OPTIONAL void detach(void)
{
    static void (*volatile fulfill)(omp_event_handle_t);
    omp_event_handle_t event = 0;
    fulfill = omp_fulfill_event;
#pragma omp task detach(event)
    usleep(100);
    fulfill(event);
#pragma omp taskwait
}

int main(int argc, char **argv)
{
    for (int round = argc > 1 ? (int)strtol(argv[1], NULL, 10) : 1; round > 0; round--) {
#pragma omp parallel
#pragma omp single
        {
            recursion();
            final_and_undeferred();
            firstprivate();
            group_waits_for_descendants();
            one_producer();
            dependences();
            reused_graph();
            waiting_with_a_lock();
            tasks_that_spin();
            for (int n = 0; n < 120; n += 1 + n / 4)
                taskloops(n);
#ifdef UNSUPPORTED
            UNSUPPORTED();
#endif
        }
        barriers();
    }
    return 0;
}
