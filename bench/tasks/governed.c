/* A governed pool takes turns with its controls, in one process: a guest's memory may saturate in
 * one second and not in the next. Each turn prints its pool's name, and then its times. */
#include "phases.h"

#include <prony/tasks.h>
#include <stdio.h>
#include <stdlib.h>

enum { GOVERNED, PLAIN, AGAIN, ALONE, POOLS };

static struct rival {
    const char *name;
    long rounds;
    struct prony_tasks *pool;
} rivals[POOLS] = {{"governed"}, {"plain"}, {"again"}, {"alone"}};

static void take_turn(struct prony_worker *worker, void *argument)
{
    const struct rival *rival = argument;
    printf("%s %ld\n", rival->name, rival->rounds);
    run_phases(worker, rival->rounds);
}

int main(int argc, char **argv)
{
    if (argc != 5 || !choose_phases(argv[1])) {
        fprintf(stderr, "Usage: %s KERNEL[,KERNEL...] ROUNDS TURNS MAX_SLOWDOWN\n", argv[0]);
        return 2;
    }
    struct prony_governor_options governor = {.size = sizeof governor,
                                              .max_slowdown_pct = strtod(argv[4], NULL)};
    for (int i = 0; i < POOLS; i++) {
        struct prony_tasks_options options = {sizeof options, i == ALONE,
                                              i == GOVERNED ? &governor : NULL};
        rivals[i].rounds = i == ALONE ? 1 : strtol(argv[2], NULL, 10);
        if (prony_tasks_open(&options, &rivals[i].pool) < 0) {
            fprintf(stderr, "%s\n", prony_last_error());
            return 1;
        }
    }

    prepare_phases(NULL);
    for (long turn = 0; turn < strtol(argv[3], NULL, 10); turn++) {
        for (long i = 0; i < POOLS; i++) {
            struct rival *rival = &rivals[i == ALONE ? ALONE : (turn + i) % ALONE];
            prony_tasks_run(rival->pool, take_turn, rival);
        }
    }
    for (int i = 0; i < POOLS; i++)
        prony_tasks_close(rivals[i].pool);
    return answers_are_right() ? 0 : 1;
}
