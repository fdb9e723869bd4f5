/* Loops and reductions, by halving. */
#include "base/error.h"
#include "tasks/pacing.h"

#include <alloca.h>
#include <string.h>

enum { PIECES_PER_WORKER = 16, LARGEST_GRAIN = 8192, LARGEST_RESULT = 4096 };

/* Enough for the widest vector; alloca promises only 16. */
enum { RESULT_ALIGNMENT = 64 };

struct loop {
    size_t grain;
    void *argument;
    prony_task_loop_body *body;
    prony_task_fold *fold;
    prony_task_combine *combine;
    const void *identity;
    size_t size; /* 0 for a plain loop */
};

struct piece {
    const struct loop *loop;
    size_t begin, end;
    void *partial;
};

/* A power of two, which keeps pieces aligned for vector code. */
static size_t choose_grain(size_t count, unsigned workers)
{
    size_t grain = LARGEST_GRAIN;
    while (grain > 1 && grain * PIECES_PER_WORKER * workers > count)
        grain /= 2;
    return grain;
}

static void *aligned_within(char *room)
{
    return room + -(uintptr_t)room % RESULT_ALIGNMENT;
}

static void run_piece(struct prony_worker *worker, void *argument)
{
    const struct piece *piece = argument;
    const struct loop *loop = piece->loop;
    size_t count = piece->end - piece->begin;
    if (count <= loop->grain) {
        if (loop->size)
            loop->fold(worker, piece->begin, piece->end, loop->argument, piece->partial);
        else
            loop->body(worker, piece->begin, piece->end, loop->argument);
        count_up(&worker_of(worker)->iterations, count);
        return;
    }

    size_t grains = (count - 1) / loop->grain + 1, middle = piece->begin + grains / 2 * loop->grain;
    struct piece left = {loop, piece->begin, middle, piece->partial};
    struct piece right = {loop, middle, piece->end, NULL};
    if (loop->size)
        right.partial = memcpy(aligned_within(alloca(loop->size + RESULT_ALIGNMENT)),
                               loop->identity, loop->size);
    struct prony_task task;
    prony_task_spawn(worker, &task, run_piece, &right);
    run_piece(worker, &left);
    prony_task_join(worker, &task);
    if (loop->size)
        loop->combine(left.partial, right.partial, loop->argument);
}

static void run_loop(struct worker *self, struct loop *loop, size_t begin, size_t end, void *result)
{
    if (begin >= end)
        return;
    if (loop->grain == 0)
        loop->grain = choose_grain(end - begin, self->pool->worker_count);

    bool outermost = self->index == 0 && self->nesting == 0 && !self->stack.newest;
    if (outermost)
        pacing_begin_loop(self, loop->size ? (uintptr_t)loop->fold : (uintptr_t)loop->body);
    self->nesting++;
    run_piece(&self->stack, &(struct piece){loop, begin, end, result});
    self->nesting--;
    if (outermost)
        pacing_end_loop(self);
}

void prony_task_for(struct prony_worker *worker, size_t begin, size_t end, size_t grain,
                    prony_task_loop_body *body, void *argument)
{
    struct loop loop = {.grain = grain, .argument = argument, .body = body};
    run_loop(worker_of(worker), &loop, begin, end, NULL);
}

int prony_task_reduce(struct prony_worker *worker, size_t begin, size_t end, size_t grain,
                      prony_task_fold *fold, prony_task_combine *combine, void *argument,
                      void *result, size_t size)
{
    if (size == 0 || size > LARGEST_RESULT)
        return fail(-EINVAL, "a reduction's result has 1 to %d bytes", LARGEST_RESULT);
    struct loop loop = {
        .grain = grain,
        .argument = argument,
        .fold = fold,
        .combine = combine,
        .identity = memcpy(alloca(size), result, size),
        .size = size,
    };
    run_loop(worker_of(worker), &loop, begin, end, result);
    return 0;
}
