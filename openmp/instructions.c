#include "instructions.h"

#include <linux/close_range.h>
#include <linux/perf_event.h>
#include <math.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A spin loop has a branch in every few instructions, so this deduction cancels it. For other code
 * the remainder is proportional to the work done. */
enum { INSTRUCTIONS_PER_SPIN_BRANCH = 4 };

/* Counters that shared the PMU with others, or missed one kind of core, give no exact count. */
#define MIN_RUNNING_SHARE 0.99

struct group_reading {
    uint64_t count, enabled_ns, running_ns, instructions, branches;
};

struct thread_counters {
    pid_t id; /* 0 if unused */
    int instructions_fd, branches_fd;
    uint64_t round; /* in which `last` was read */
    struct group_reading last;
};

struct instruction_counters {
    uint64_t round;
    double progress; /* in this round; NAN if a thread could not be counted */
    unsigned max_threads;
    struct thread_counters threads[];
};

struct instruction_counters *instructions_open(unsigned max_threads)
{
    if (syscall(SYS_close_range, 0, ~0U, CLOSE_RANGE_UNSHARE) < 0)
        return NULL;
    struct instruction_counters *counters =
        calloc(1, sizeof *counters + max_threads * sizeof *counters->threads);
    if (counters)
        *counters = (struct instruction_counters){.round = 1, .max_threads = max_threads};
    return counters;
}

void instructions_close(struct instruction_counters *counters)
{
    for (unsigned i = 0; i < counters->max_threads && counters->threads[i].id; i++) {
        close(counters->threads[i].branches_fd);
        close(counters->threads[i].instructions_fd);
    }
    free(counters);
}

static int open_event(uint64_t event, pid_t id, int group_fd)
{
    struct perf_event_attr attributes = {.type = PERF_TYPE_HARDWARE,
                                         .size = sizeof attributes,
                                         .config = event,
                                         .read_format = PERF_FORMAT_GROUP |
                                                        PERF_FORMAT_TOTAL_TIME_ENABLED |
                                                        PERF_FORMAT_TOTAL_TIME_RUNNING,
                                         .exclude_kernel = true,
                                         .exclude_hv = true};
    return (int)syscall(SYS_perf_event_open, &attributes, id, -1, group_fd, PERF_FLAG_FD_CLOEXEC);
}

static struct thread_counters *counters_of(struct instruction_counters *counters, pid_t id)
{
    for (unsigned i = 0; i < counters->max_threads; i++) {
        struct thread_counters *thread = &counters->threads[i];
        if (!thread->id) {
            int fd = open_event(PERF_COUNT_HW_INSTRUCTIONS, id, -1);
            *thread = (struct thread_counters){
                id, fd, fd < 0 ? -1 : open_event(PERF_COUNT_HW_BRANCH_INSTRUCTIONS, id, fd)};
        }
        if (thread->id == id)
            return thread;
    }
    return NULL;
}

static double progress_between(struct group_reading from, struct group_reading to)
{
    if ((double)(to.running_ns - from.running_ns) <
        MIN_RUNNING_SHARE * (double)(to.enabled_ns - from.enabled_ns))
        return NAN;
    uint64_t instructions = to.instructions - from.instructions;
    uint64_t spinning = INSTRUCTIONS_PER_SPIN_BRANCH * (to.branches - from.branches);
    return instructions > spinning ? (double)(instructions - spinning) : 0;
}

/* A thread that was waiting in the last round has spun for an unknown part of the time since. */
static void read_thread(void *context, pid_t id)
{
    struct instruction_counters *counters = context;
    struct thread_counters *thread = counters_of(counters, id);
    struct group_reading now;
    if (!thread || thread->branches_fd < 0 ||
        read(thread->instructions_fd, &now, sizeof now) != sizeof now) {
        counters->progress = NAN;
        return;
    }
    if (thread->round == counters->round - 1)
        counters->progress += progress_between(thread->last, now);
    thread->round = counters->round;
    thread->last = now;
}

double instructions_progress(struct instruction_counters *counters, const struct packing *packing)
{
    counters->round++;
    counters->progress = 0;
    packing_visit_working_threads(packing, read_thread, counters);
    return isnan(counters->progress) ? 0 : counters->progress;
}
