/* Clones a workload, replays it, and compares the replay with the original. */
#include "base/clock.h"
#include "base/error.h"
#include "load/registry.h"
#include "load/xorshift.h"
#include "load_capture/trace.h"
#include "load_run/sweep.h"
#include "selftest/selftest.h"
#include "util/alloc.h"

#include <math.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zstd.h>

enum { ALLOWED_PCT = 10 };

/* The reference workload compresses text, and shares no code with the triggers. */
enum { TEXT_BYTES = 8 << 20, BLOCK_BYTES = 256 << 10, ZSTD_LEVEL = 6 };

#define WARM_UP (300 * MILLISECOND)

/* Imitates a server: each request maps fresh pages, computes, and is followed by a pause. */
static void *compress_blocks(void *text)
{
    ZSTD_CCtx *context = must(ZSTD_createCCtx());
    size_t room = ZSTD_compressBound(BLOCK_BYTES);
    for (size_t offset = 0;; offset = (offset + BLOCK_BYTES) % TEXT_BYTES) {
        int64_t start_ns = monotonic_ns();
        void *packed = mmap(NULL, room, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (packed == MAP_FAILED)
            _exit(EXIT_FAILURE);
        ZSTD_compressCCtx(context, packed, room, (char *)text + offset, BLOCK_BYTES, ZSTD_LEVEL);
        munmap(packed, room);
        sleep_until(start_ns + (monotonic_ns() - start_ns) * 3 / 2);
    }
    return NULL;
}

static _Noreturn void run_workload(size_t threads)
{
    static const char letters[16] = "eeettaaoinsrh  \n";
    char *text = must(malloc(TEXT_BYTES));
    uint64_t state = XORSHIFT_SEED;
    for (size_t i = 0; i < TEXT_BYTES; i++)
        text[i] = letters[xorshift64(&state) % sizeof letters];

    pthread_t thread;
    while (--threads > 0 && pthread_create(&thread, NULL, compress_blocks, text) == 0)
        continue;
    compress_blocks(text);
    _exit(EXIT_FAILURE);
}

/* Forks a process whose threads compress text and sleep, until it is killed or its parent exits.
 * Returns its pid after a warm-up, or a negative errno. */
static pid_t workload_start(size_t threads)
{
    pid_t parent = getpid(), pid = fork();
    if (pid < 0)
        return fail_errno("cannot start a workload");
    if (pid == 0) {
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 || getppid() != parent)
            _exit(EXIT_FAILURE);
        run_workload(threads);
    }
    sleep_until(monotonic_ns() + WARM_UP);
    return pid;
}

/* Also measures the original's busy CPUs from its CPU-time clock, independently of the clone. */
static int clone_original(struct selftest *test, struct load_level *level, double *busy_cpus)
{
    clockid_t clock;
    pid_t pid = workload_start(test->placement.core_count);
    if (pid < 0)
        return pid;

    struct load_trace trace = {.bins.step_s = 1};
    struct subject_request request = {.pid = pid, .duration_ns = 3 * test->load_ns};
    int status = -clock_getcpuclockid(pid, &clock);
    if (status < 0) {
        status = error_set_system(status, "cannot read the workload's CPU time");
    } else {
        int64_t cpu_ns = clock_ns(clock), start_ns = monotonic_ns();
        status = trace_live(&trace, &request, NULL);
        *busy_cpus = (double)(clock_ns(clock) - cpu_ns) / (double)(monotonic_ns() - start_ns);
    }
    kill(pid, SIGKILL);
    waitpid(pid, NULL, 0);

    if (status == 0 && (test->signal = trace.ending.interruption) == 0)
        status = build_profile(&trace, level, NULL);
    time_bins_free(&trace.bins);
    return status;
}

static double busy_cpus_of(const struct level_report *report)
{
    double busy_ns = 0;
    for (size_t i = 0; i < report->outcome_count; i++)
        if (event_is_cpu_time(report->outcomes[i].event))
            busy_ns += load_result_events(&report->outcomes[i].result);
    return busy_ns / 1e9 / report->seconds;
}

static void compare(struct selftest *test, const char *what, const char *unit, double replay,
                    double original)
{
    struct check check = {
        .what = what,
        .unit = unit,
        .load = "A replay of threads that compress text",
        .subject = {"replay", replay},
        .reference = {"original", original},
        .allowed = ALLOWED_PCT,
    };
    report_check(test, &check);
}

static void report_results(struct selftest *test, const struct level_report *report,
                           double busy_cpus)
{
    compare(test, "busy CPUs", "", busy_cpus_of(report), busy_cpus);
    if (isnan(report->power_error_pct))
        report_unchecked(test, "a replay's power",
                         "no energy sensor can be read ('prony info' says why)");
    else
        compare(test, "power", "W", report->power->value, report->cloned_power_w);
}

void check_replay(struct selftest *test)
{
    double busy_cpus = NAN;
    struct load_level level = {.level_pct = 100};
    struct load_profile profile = {&level, 1};
    struct sweep sweep = {.profile = &profile, .options.size = sizeof sweep.options};
    int status = clone_original(test, &level, &busy_cpus);
    if (status == 0 && !test->signal)
        status = sweep_level(&sweep, level.level_pct);

    test->signal = test->signal ? test->signal : sweep.signal;
    if (status < 0)
        report_unchecked(test, "a replay", error_text());
    else if (!test->signal && sweep.levels)

        report_results(test, sweep.levels, busy_cpus);
    sweep_free(&sweep);
    free(level.steps);
}
