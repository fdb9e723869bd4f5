/* Creates tasks, and queues them or runs them at once. */
#include "task.h"
#include "tasks/work_stealing.h"

#include <alloca.h>
#include <string.h>

/* Each size class is twice the one before. */
enum { SMALLEST_TASK_SIZE = 256 };

static void *align_up(void *address, size_t alignment)
{
    return (char *)address + (-(uintptr_t)address & (alignment - 1));
}

FAST_PATH void copy_data(void *to, const struct task_request *request)
{
    if (request->copy)
        request->copy(to, request->data);
    else if (request->size > 0)
        memcpy(to, request->data, request->size);
    if (request->prefix)
        memcpy(to, request->prefix, request->prefix_size);
}

FAST_PATH struct omp_task *new_task(struct task_thread *self, const struct task_request *request)
{
    size_t size = sizeof(struct omp_task) + request->size + request->alignment;
    size_t room = SMALLEST_TASK_SIZE;
    uint8_t size_class = 0;
    for (; room < size && size_class < TASK_SIZE_CLASSES; room *= 2)
        size_class++;
    struct omp_task *task =
        size_class < TASK_SIZE_CLASSES ? task_of(self->spare[size_class]) : NULL;
    if (task)
        self->spare[size_class] = task->link.older;
    else
        task = allocate(room > size ? room : size);
    task->body = request->body;
    task->data = align_up(task->storage, request->alignment);
    task->parent = self->frame;
    task->creator = self;
    task->group = self->frame->group;
    task->node = NULL;
    task->is_final = request->is_final;
    task->size_class = size_class;
    atomic_init(&task->awaited_by, NULL);
    atomic_init(&task->thief, NULL);
    atomic_init(&task->state, TASK_OWNED);
    if (__builtin_expect(self->swaps_icvs, false))
        task->icvs = icvs_read(self->team->runtime);
    copy_data(task->data, request);
    return task;
}

FAST_PATH void push(struct task_thread *self, struct omp_task *task)
{
    task->number = self->worker->stack.spawned + 1;
    self->pending++;
    prony_task_spawn(&self->worker->stack, &task->link, NULL, NULL);
}

/* The slow path of that inline spawn. */
void prony_task_attend_v1(struct prony_worker *worker)
{
    share_tasks(worker_of(worker));
}

/* A thread that only creates tasks would otherwise keep every one that others have run. Other
 * threads read no link below the newest shared task. */
static void free_finished_tasks(struct task_thread *self)
{
    struct task_worker *worker = self->worker;
    pthread_mutex_lock(&worker->group->lock);
    for (struct prony_task *newer = worker->stack.shared, *task; newer && (task = newer->older);) {
        if (task_of(task)->state == TASK_FINISHED) {
            newer->older = task->older;
            free_task(self, task_of(task));
        } else {
            newer = task;
        }
    }
    pthread_mutex_unlock(&worker->group->lock);
}

FAST_PATH bool is_within_limit(const struct task_thread *self)
{
    return self->pending < self->max_pending && self->worker->group->length < self->max_pending;
}

static bool make_room(struct task_thread *self)
{
    if (LOAD_SEQ_CST(self->worker->stack.attention))
        share_tasks(self->worker);
    if (self->has_finished_tasks && atomic_exchange(&self->has_finished_tasks, false))
        free_finished_tasks(self);
    return is_within_limit(self) || !has_stack_to_spare(self);
}

FAST_PATH bool may_defer(struct task_thread *self)
{
    return is_within_limit(self) || make_room(self);
}

void task_release(void *thread, void *task)
{
    struct task_thread *self = thread;
    struct task_group *group = ((struct omp_task *)task)->group;
    push(self, task);
    task_disown(self);
    task_group_release(self->team, group);
}

/* The group counts the task while the graph holds it back. */
static void spawn_dependent(struct task_thread *self, struct omp_task *task, void **depend)
{
    struct task_frame *frame = self->frame;
    if (!frame->dependences)
        frame->dependences = dependences_new();
    frame->group->unfinished++;
    if (dependences_add(frame->dependences, depend, task, &task->node))
        task_release(self, task);
}

void task_run_undeferred(struct task_thread *self, const struct task_request *request,
                         void **depend)
{
    void *data = request->data;
    if (depend)
        task_wait_for_dependences(self, depend);
    if (request->copy || request->prefix) {
        data = align_up(alloca(request->size + request->alignment), request->alignment);
        copy_data(data, request);
    }
    run_body(self, request->body, data, request->is_final, self->frame->group, NULL);
}

void task_spawn(struct task_thread *self, const struct task_request *request, void **depend)
{
    if (!may_defer(self))
        task_run_undeferred(self, request, depend);
    else if (depend)
        spawn_dependent(self, new_task(self, request), depend);
    else
        push(self, new_task(self, request));
}

void task_spawn_plain(struct task_thread *self, task_body *body, void *data, size_t size,
                      size_t alignment)
{
    if (may_defer(self))
        push(self,
             new_task(self, &(struct task_request){
                                .body = body, .data = data, .size = size, .alignment = alignment}));
    else
        run_body(self, body, data, false, self->frame->group, NULL);
}
