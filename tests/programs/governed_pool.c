/* A governed pool whose work takes as long with any number of workers. It prints its size, and then
 * runs until a line comes: "exit" leaves without destroying the pool, and "crash" aborts.
 * "rest" works a little more with one worker, and keeps the pool until the input ends.
 *
 *     governed_pool [duty-cycle | tasks | long-loop | phases | CAP_W]
 */
#include "base/clock.h"

#include <poll.h>
#include <prony/tasks.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static struct prony_tasks *pool;
static char line[16];

static void wait_for_deadline(struct prony_worker *worker, size_t begin, size_t end, void *deadline)
{
    sleep_until(*(int64_t *)deadline);
}

static void nap_in_turn(struct prony_worker *worker, void *unused)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    usleep(20);
    pthread_mutex_unlock(&lock);
}

static void nap_for_each(struct prony_worker *worker, size_t begin, size_t end, void *unused)
{
    nap_in_turn(worker, NULL);
}

static void nap_together(struct prony_worker *worker, size_t begin, size_t end, void *helped)
{
    if (gettid() != getpid())
        *(atomic_int *)helped = 1;
    usleep(2000);
}

static void do_some_work(struct prony_worker *worker, const char *kind)
{
    struct prony_task tasks[16];
    int64_t deadline_ns = monotonic_ns() + 5 * MILLISECOND;
    if (strcmp(kind, "tasks") == 0) {
        for (size_t i = 0; i < 16; i++)
            prony_task_spawn(worker, &tasks[i], nap_in_turn, NULL);
        for (size_t i = 0; i < 16; i++)
            prony_task_join(worker, &tasks[i]);
    } else if (strcmp(kind, "long-loop") == 0) {
        prony_task_for(worker, 0, 1000000000, 1, nap_for_each, NULL);
    } else {
        prony_task_for(worker, 0, 8, 1, wait_for_deadline, &deadline_ns);
    }

    /* A loop that does scale, which tells whether it had help. */
    if (strcmp(kind, "phases") == 0) {
        atomic_int helped = 0;
        prony_task_for(worker, 0, 8, 1, nap_together, &helped);
        puts(helped ? "helped" : "alone");
        fflush(stdout);
    }
}

static void work(struct prony_worker *worker, void *kind)
{
    while (poll(&(struct pollfd){.fd = 0, .events = POLLIN}, 1, 0) == 0)
        do_some_work(worker, kind);
    fgets(line, sizeof line, stdin);
    if (strcmp(line, "exit\n") == 0)
        exit(0);
    if (strcmp(line, "crash\n") == 0)
        abort();
    if (strcmp(line, "rest\n") == 0) {
        prony_tasks_limit(pool, 1);
        do_some_work(worker, kind);
    }
}

int main(int argc, char **argv)
{
    struct prony_governor_options governor = {.size = sizeof governor, .max_slowdown_pct = 100};
    if (argc > 1 && strcmp(argv[1], "duty-cycle") == 0)
        governor.flags = PRONY_GOVERNOR_DUTY_CYCLE;
    else if (argc > 1)
        governor.power_cap_w = strtod(argv[1], NULL);

    struct prony_tasks_options options = {.size = sizeof options, .governor = &governor};
    if (prony_tasks_open(&options, &pool) < 0) {
        fprintf(stderr, "%s\n", prony_last_error());
        return 1;
    }
    struct prony_tasks_statistics statistics = {.size = sizeof statistics};
    prony_tasks_report(pool, &statistics);
    printf("%u workers in %u groups\n", statistics.workers, statistics.groups);
    fflush(stdout);
    prony_tasks_run(pool, work, argc > 1 ? argv[1] : "");
    if (strcmp(line, "rest\n") == 0) {
        puts("resting");
        fflush(stdout);
        getchar();
    }
    prony_tasks_close(pool);
    return 0;
}
