/* Regions whose time is a sleep that depends on the team, so that a loaded machine decides alike.
 */
#pragma once

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { ITEMS = 64, TIMEOUT_S = 60 };

struct work {
    int team;
    _Atomic long sum;
};

typedef void region(struct work *work);

/* Far quicker with any smaller team. */
static inline void contended_work(struct work *work, long item)
{
    if (item == 0) {
        work->team = omp_get_num_threads();
        usleep(work->team == omp_get_max_threads() ? 14000 : 4100);
    }
    work->sum += item;
}

static inline int team_of(region *run)
{
    struct work work = {0};
    run(&work);
    if (work.sum != ITEMS * (ITEMS - 1) / 2) {
        fprintf(stderr, "wrong sum %ld with %d threads\n", work.sum, work.team);
        exit(1);
    }
    return work.team;
}

/* A trial gives the smaller team at most two calls in a row; a decision gives it more. */
static inline void until_cut_to(int team, region *run)
{
    alarm(TIMEOUT_S);
    for (int streak = 0; streak < 4;)
        streak = team_of(run) <= team ? streak + 1 : 0;
}
