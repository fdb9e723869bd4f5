/* A governed pool whose loop takes 5 ms with any number of workers. It prints its size, and then
 * runs until a line comes: "exit" leaves without destroying the pool, and "crash" aborts.
 *
 *     governed_pool [duty-cycle | CAP_W]
 */
#include "base/clock.h"

#include <poll.h>
#include <prony/tasks.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void wait_for_deadline(struct prony_worker *worker, size_t begin, size_t end, void *deadline)
{
    sleep_until(*(int64_t *)deadline);
}

static void work(struct prony_worker *worker, void *unused)
{
    while (poll(&(struct pollfd){.fd = 0, .events = POLLIN}, 1, 0) == 0) {
        int64_t deadline_ns = monotonic_ns() + 5 * MILLISECOND;
        prony_task_for(worker, 0, 8, 1, wait_for_deadline, &deadline_ns);
    }
    char line[16] = "";
    fgets(line, sizeof line, stdin);
    if (strcmp(line, "exit\n") == 0)
        exit(0);
    if (strcmp(line, "crash\n") == 0)
        abort();
}

int main(int argc, char **argv)
{
    struct prony_governor_options governor = {.size = sizeof governor, .max_slowdown_pct = 100};
    if (argc > 1 && strcmp(argv[1], "duty-cycle") == 0)
        governor.flags = PRONY_GOVERNOR_DUTY_CYCLE;
    else if (argc > 1)
        governor.power_cap_w = strtod(argv[1], NULL);

    static struct prony_tasks *pool;
    struct prony_tasks_options options = {.size = sizeof options, .governor = &governor};
    if (prony_tasks_create(&options, &pool) < 0) {
        fprintf(stderr, "%s\n", prony_last_error());
        return 1;
    }
    struct prony_tasks_statistics statistics = {.size = sizeof statistics};
    prony_tasks_report(pool, &statistics);
    printf("%u workers in %u groups\n", statistics.workers, statistics.groups);
    fflush(stdout);
    prony_tasks_run(pool, work, NULL);
    prony_tasks_destroy(pool);
    return 0;
}
