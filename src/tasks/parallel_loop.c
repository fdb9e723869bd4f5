/* Parallel loops and reductions, by recursive bisection of the range. */
#include "base/error.h"
#include "tasks/worker_limiter.h"

#include <alloca.h>
#include <string.h>

enum { CHUNKS_PER_WORKER = 16, MAX_GRAIN = 8192, MAX_RESULT_SIZE = 4096 };

/* Enough for the widest vector; alloca promises only 16. */
enum { RESULT_ALIGNMENT = 64 };

struct parallel_loop {
    size_t grain;
    void *argument;
    prony_task_loop_body *body;
    prony_task_fold *fold;
    prony_task_combine *combine;
    const void *identity;
    size_t size; /* 0 for a plain loop */
};

struct loop_chunk {
    const struct parallel_loop *loop;
    size_t begin, end;
    void *partial;
};

/* The grain is a power of two, which keeps chunks aligned for vector code. */
static size_t choose_grain(size_t count, unsigned workers)
{
    size_t grain = MAX_GRAIN;
    while (grain > 1 && grain * CHUNKS_PER_WORKER * workers > count)
        grain /= 2;
    return grain;
}

static void *align_result(char *buffer)
{
    return buffer + -(uintptr_t)buffer % RESULT_ALIGNMENT;
}

static void run_chunk(struct prony_worker *worker, void *argument)
{
    const struct loop_chunk *chunk = argument;
    const struct parallel_loop *loop = chunk->loop;
    size_t count = chunk->end - chunk->begin;
    if (count <= loop->grain) {
        if (loop->size)
            loop->fold(worker, chunk->begin, chunk->end, loop->argument, chunk->partial);
        else
            loop->body(worker, chunk->begin, chunk->end, loop->argument);
        counter_add(&worker_of(worker)->iterations, count);
        return;
    }

    size_t grains = (count - 1) / loop->grain + 1, middle = chunk->begin + grains / 2 * loop->grain;
    struct loop_chunk left = {loop, chunk->begin, middle, chunk->partial};
    struct loop_chunk right = {loop, middle, chunk->end, NULL};
    if (loop->size)
        right.partial =
            memcpy(align_result(alloca(loop->size + RESULT_ALIGNMENT)), loop->identity, loop->size);
    struct prony_task task;
    prony_task_spawn(worker, &task, run_chunk, &right);
    run_chunk(worker, &left);
    prony_task_join(worker, &task);
    if (loop->size)
        loop->combine(left.partial, right.partial, loop->argument);
}

static void run_loop(struct task_worker *self, struct parallel_loop *loop, size_t begin, size_t end,
                     void *result)
{
    if (begin >= end)
        return;
    if (loop->grain == 0)
        loop->grain = choose_grain(end - begin, self->pool->worker_count);

    bool outermost = self->index == 0 && self->nesting == 0 && !self->stack.newest;
    if (outermost)
        limiter_begin_loop(self, loop->size ? (uintptr_t)loop->fold : (uintptr_t)loop->body);
    self->nesting++;
    run_chunk(&self->stack, &(struct loop_chunk){loop, begin, end, result});
    self->nesting--;
    if (outermost)
        limiter_end_loop(self);
}

void prony_task_for(struct prony_worker *worker, size_t begin, size_t end, size_t grain,
                    prony_task_loop_body *body, void *argument)
{
    struct parallel_loop loop = {.grain = grain, .argument = argument, .body = body};
    run_loop(worker_of(worker), &loop, begin, end, NULL);
}

int prony_task_reduce(struct prony_worker *worker, size_t begin, size_t end, size_t grain,
                      prony_task_fold *fold, prony_task_combine *combine, void *argument,
                      void *result, size_t size)
{
    if (size == 0 || size > MAX_RESULT_SIZE)
        return fail(-EINVAL, "a reduction's result has 1 to %d bytes", MAX_RESULT_SIZE);
    struct parallel_loop loop = {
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
