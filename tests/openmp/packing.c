/* Runs the scenarios that its arguments name. A region's time is a sleep that depends on whether it
 * is packed, so that a loaded machine decides alike. */
#include "cpus.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>

/* NOLINTNEXTLINE(readability-redundant-declaration): libgomp has no such function. */
int kmp_get_blocktime(void) __attribute__((weak));

static atomic_int streak; /* of packed steps; a trial has no more than a few in a row */

static bool is_decided(void)
{
    return streak >= 8;
}

static void contended_step(void)
{
    streak = is_packed() ? streak + 1 : 0;
    usleep(streak > 0 ? 5100 : 14000);
}

static int own_calls;
#pragma omp threadprivate(own_calls)

static void clause(void)
{
    for (int calls = 1; !is_decided(); calls++) {
#pragma omp parallel num_threads(3)
        {
            EXPECT(omp_get_num_threads() == 3 && ++own_calls == calls);
#pragma omp master
            contended_step();
        }
    }
}

/* Runs `action` on every thread of one long region, once that has been packed. */
static void when_packed(void (*action)(void))
{
    streak = 0;
#pragma omp parallel
    {
        for (bool done = false; !done;) {
#pragma omp barrier
#pragma omp master
            contended_step();
#pragma omp barrier
            done = is_decided();
        }
        action();
    }
    EXPECT(!is_packed());
}

static void nothing(void)
{
}

static void barriers(void)
{
    when_packed(nothing);
}

static void chunks(void)
{
#pragma omp parallel for schedule(dynamic)
    for (int i = 0; i < 100000; i++)
        if (!is_decided() && omp_get_thread_num() == 0)
            contended_step();
        else if (!is_decided())
            usleep(is_packed() ? 5100 : 14000);
    EXPECT(is_decided());
}

static void tasks(void)
{
#pragma omp parallel
#pragma omp master
    while (!is_decided()) {
#pragma omp task
        contended_step();
#pragma omp taskwait
    }
}

static void short_regions(void)
{
    for (int packed = 0; packed < 500;) {
#pragma omp parallel
#pragma omp master
        usleep(is_packed() && ++packed ? 1 : 400);
#pragma omp parallel
#pragma omp master
        usleep(is_packed() ? 1 : 200);
    }
}

static void scales(void)
{
    for (int tried = 0, unpacked = 0; !tried || unpacked < 6;) {
#pragma omp parallel
#pragma omp master
        {
            tried += is_packed();
            unpacked = is_packed() ? 0 : unpacked + 1;
            usleep(unpacked ? 4100 : 45000);
        }
    }
}

static void wait_for_watchdog(void)
{
    while (is_packed())
        usleep(1000);
}

static void stall(void)
{
    when_packed(wait_for_watchdog);
}

static void *count_cpus(void *count)
{
    *(int *)count = cpus_now();
    return NULL;
}

static void check_masks(void)
{
    static int turn;
    int count = 0;
    pthread_t thread;
    if (omp_get_thread_num() != 1)
        return;
    switch (turn++) {
    case 0:
        count = omp_get_num_procs();
        break;
    case 1:
        EXPECT(pthread_create(&thread, NULL, count_cpus, &count) == 0);
        pthread_join(thread, NULL);
        break;
    case 2:
        if (fork() == 0)
            _exit(cpus_now());
        wait(&count);
        count = WEXITSTATUS(count);
        break;
    default:
        count = WEXITSTATUS(system("exit $(env -u OMP_NUM_THREADS nproc)"));
    }
    EXPECT(count == all_cpus);
}

static void masks(void)
{
    for (int i = 0; i < 4; i++)
        when_packed(check_masks);
}

static long sleeps_so_far(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw;
}

/* Run with a wait policy under which the threads would otherwise spin through the whole wait. */
static void waiters(void)
{
    int own_ms = kmp_get_blocktime ? kmp_get_blocktime() : 0;
    for (int slept = 0, spun = 0; slept < 3 || spun < 3;) {
        bool was_packed = false, has_slept = false;
#pragma omp parallel num_threads(2)
        {
#pragma omp barrier
            long before = sleeps_so_far();
            if (omp_get_thread_num() == 0)
                usleep(3000);
            else
                was_packed = is_packed();
#pragma omp barrier
            if (omp_get_thread_num() == 1)
                has_slept = sleeps_so_far() > before;
        }
        slept += was_packed && has_slept;
        spun += slept >= 3 && !was_packed && !has_slept;
        EXPECT(!kmp_get_blocktime || kmp_get_blocktime() == own_ms);
    }
}

static void bound(void)
{
    cpu_set_t mask;
    for (int switches = 0; switches < 6;) {
#pragma omp parallel num_threads(2)
        {
            static _Thread_local int own_cpu = -1;
            if (own_cpu < 0)
                own_cpu = sched_getcpu();
            bool has_moved = sched_getcpu() != own_cpu;
            if (omp_get_thread_num() == 1 && (switches += has_moved != switches % 2) == 3) {
                EXPECT(sched_getaffinity(0, sizeof mask, &mask) == 0);
                EXPECT(CPU_COUNT(&mask) == 1 && CPU_ISSET(own_cpu, &mask));
            }
        }
    }
}

static void silent(void)
{
#pragma omp parallel
    usleep(400000);
}

/* A simulated PMU supplies the progress. Its counters must take none of the program's descriptors.
 */
static void sleep_until(bool (*is_done)(void))
{
    int first_fd = dup(STDERR_FILENO);
#pragma omp parallel
    while (!is_done())
        usleep(5000);
    EXPECT(dup(STDERR_FILENO) == first_fd + 1 && !is_packed());
}

static bool has_stayed_packed(void)
{
    if (omp_get_thread_num() == 0)
        streak = is_packed() ? streak + 1 : 0;
    return streak >= 24;
}

static void unmarked(void)
{
    sleep_until(has_stayed_packed);
}

static bool has_been_tried(void)
{
    static atomic_int unpacked_since;
    if (omp_get_thread_num() == 0) {
        streak += is_packed();
        unpacked_since = is_packed() || streak == 0 ? 0 : unpacked_since + 1;
    }
    return unpacked_since >= 24;
}

static void unmarked_trial(void)
{
    sleep_until(has_been_tried);
}

static void unmarked_then_barriers(void)
{
#pragma omp parallel
    for (int i = 0; i < 300; i++) {
        usleep(i == 0 ? 150000 : 1000);
#pragma omp barrier
    }
}

static int thread_count(void)
{
    struct stat folder;
    EXPECT(stat("/proc/self/task", &folder) == 0);
    return (int)folder.st_nlink - 2;
}

/* With no active levels allowed, both calls are outermost, and each starts a monitor thread. */
static void nested_calls(void)
{
    int own_threads = thread_count();
#pragma omp parallel
    {
        usleep(1000);
#pragma omp parallel
        while (thread_count() > own_threads + 1)
            usleep(1000);
    }
}

/* Under --random. A thread must not keep the mask that moved it away from a packed CPU. */
static void spreading(void)
{
    for (int switches = 0; switches < 20;) {
        int cpus[2];
#pragma omp parallel num_threads(2)
        cpus[omp_get_thread_num()] = cpus_now();
        switches += (cpus[0] < all_cpus) != switches % 2;
        EXPECT(cpus[0] < all_cpus || cpus[1] == all_cpus);
    }
}

__attribute__((noinline)) static void brief(void)
{
#pragma omp parallel
    usleep(1);
}

static void dynamic(void)
{
    omp_set_dynamic(1);
    brief();
    brief();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {
        {"clause", clause},
        {"barriers", barriers},
        {"chunks", chunks},
        {"tasks", tasks},
        {"short", short_regions},
        {"scales", scales},
        {"stall", stall},
        {"masks", masks},
        {"waiters", waiters},
        {"bound", bound},
        {"silent", silent},
        {"brief", brief},
        {"dynamic", dynamic},
        {"unmarked", unmarked},
        {"unmarked_trial", unmarked_trial},
        {"unmarked_then_barriers", unmarked_then_barriers},
        {"nested_calls", nested_calls},
        {"spreading", spreading},
    };
    for (int i = 1; i < argc; i++) {
        size_t found = 0;
        while (strcmp(argv[i], scenarios[found].name) != 0)
            EXPECT(++found < sizeof scenarios / sizeof *scenarios);
        scenarios[found].run();
    }
    return 0;
}
