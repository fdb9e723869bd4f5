/* Each address has a queue of accesses in program order, which works like a fair reader-writer
 * lock. A task may run once all its accesses are granted. */
#include "dependences.h"

#include "runtime.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

enum { DEPEND_IN = 1 }; /* the kind in a depend object */

struct access_queue {
    const void *address;
    struct address_access *newest;
};

struct address_access {
    struct dependence_node *node;
    struct access_queue *queue;
    struct address_access *older, *newer;
    bool writes, is_granted;
};

struct dependence_node {
    struct dependences *graph;
    void *task;
    uint64_t number;
    bool is_awaited;
    struct dependence_node *next_to_visit;
    size_t access_count, ungranted;
    struct address_access accesses[];
};

struct dependences {
    pthread_mutex_t lock;
    void *queues; /* a search tree, by address */

    /* omp_all_memory is a write to the null address, so every other task reads that. */
    struct access_queue all_memory;
    uint64_t added;
    atomic_uint awaited;
    struct dependence_node *to_visit;
    bool is_closed;
};

struct dependence {
    const void *address;
    bool writes;
};

/* The old form is a count, the number that write, and the addresses with those first. The new form
 * starts with 0, a count and the numbers of out, mutexinoutset and in, and ends with depend
 * objects. As in libgomp, any kind but `in` is a write. The read of all memory is added last. */
static size_t count_of(void **depend)
{
    return (uintptr_t)(depend[0] ? depend[0] : depend[1]) + 1;
}

static struct dependence dependence_at(void **depend, size_t i)
{
    if (i == count_of(depend) - 1)
        return (struct dependence){NULL, false};
    if (depend[0])
        return (struct dependence){depend[2 + i], i < (uintptr_t)depend[1]};
    size_t writers = (uintptr_t)depend[2] + (uintptr_t)depend[3];
    if (i < writers + (uintptr_t)depend[4])
        return (struct dependence){depend[5 + i], i < writers};
    void **object = depend[5 + i];
    return (struct dependence){object[0], (uintptr_t)object[1] != DEPEND_IN};
}

static int by_address(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const struct access_queue *)left)->address;
    uintptr_t b = (uintptr_t)((const struct access_queue *)right)->address;
    return (a > b) - (a < b);
}

static struct access_queue *find_queue(struct dependences *graph, const void *address)
{
    if (!address)
        return &graph->all_memory;
    struct access_queue **slot = tfind(&(struct access_queue){address}, &graph->queues, by_address);
    return slot ? *slot : NULL;
}

static struct access_queue *add_queue(struct dependences *graph, const void *address)
{
    struct access_queue *queue = allocate(sizeof *queue);
    *queue = (struct access_queue){address};
    if (!tsearch(queue, &graph->queues, by_address))
        fatal_error("out of memory");
    return queue;
}

static bool may_be_granted(const struct address_access *access)
{
    const struct address_access *older = access->older;
    return !older || (older->is_granted && !older->writes && !access->writes);
}

static void add_access(struct dependence_node *node, struct dependence dependence)
{
    struct access_queue *queue = find_queue(node->graph, dependence.address);
    if (!queue)
        queue = add_queue(node->graph, dependence.address);
    else if (queue->newest && queue->newest->node == node)
        return;
    struct address_access *access = &node->accesses[node->access_count++];
    *access = (struct address_access){node, queue, queue->newest, .writes = dependence.writes};
    if (access->older)
        access->older->newer = access;
    queue->newest = access;
    access->is_granted = may_be_granted(access);
    node->ungranted += !access->is_granted;
}

/* Writes go first, since only a task's first access to an address is kept. */
bool dependences_add(struct dependences *graph, void **depend, void *task,
                     struct dependence_node **result)
{
    size_t count = count_of(depend);
    struct dependence_node *node = allocate(sizeof *node + count * sizeof *node->accesses);
    *node = (struct dependence_node){.graph = graph, .task = task, .number = graph->added++};
    *result = node;
    pthread_mutex_lock(&graph->lock);
    for (int writes = 1; writes >= 0; writes--)
        for (size_t i = 0; i < count; i++)
            if (dependence_at(depend, i).writes == writes)
                add_access(node, dependence_at(depend, i));
    bool is_ready = node->ungranted == 0;
    pthread_mutex_unlock(&graph->lock);
    return is_ready;
}

static void remove_access(struct dependences *graph, const struct address_access *access)
{
    struct access_queue *queue = access->queue;
    if (access->older)
        access->older->newer = access->newer;
    *(access->newer ? &access->newer->older : &queue->newest) = access->older;
    if (!queue->newest && queue != &graph->all_memory) {
        tdelete(queue, &graph->queues, by_address);
        free(queue);
    }
}

static void unlock_or_free(struct dependences *graph)
{
    bool is_unused = graph->is_closed && !graph->all_memory.newest;
    pthread_mutex_unlock(&graph->lock);
    if (is_unused) {
        pthread_mutex_destroy(&graph->lock);
        free(graph);
    }
}

void dependences_finish(struct dependence_node *node, task_visitor *release, void *context)
{
    struct dependences *graph = node->graph;
    pthread_mutex_lock(&graph->lock);
    for (size_t i = 0; i < node->access_count; i++) {
        struct address_access *next = node->accesses[i].newer;
        remove_access(graph, &node->accesses[i]);
        for (; next && !next->is_granted && may_be_granted(next); next = next->newer) {
            next->is_granted = true;
            if (--next->node->ungranted == 0)
                release(context, next->node->task);
        }
    }
    if (node->is_awaited)
        graph->awaited--;
    unlock_or_free(graph);
    free(node);
}

static void select_node(struct dependence_node *node)
{
    struct dependences *graph = node->graph;
    if (node->is_awaited)
        return;
    node->is_awaited = true;
    node->next_to_visit = graph->to_visit;
    graph->to_visit = node;
    graph->awaited++;
}

/* Selects what would hold back an access that follows `last`. An earlier writer leads to the rest,
 * and so does a reader that is already selected. */
static void select_conflicts(const struct address_access *last, bool writes)
{
    for (const struct address_access *access = last; access; access = access->older) {
        if (writes || access->writes)
            select_node(access->node);
        if (access->writes || (!writes && (access->is_granted || access->node->is_awaited)))
            return;
    }
}

static const atomic_uint *visit_and_unlock(struct dependences *graph, task_visitor *visit,
                                           void *context)
{
    for (const struct dependence_node *node; (node = graph->to_visit);) {
        graph->to_visit = node->next_to_visit;
        visit(context, node->task);
        for (size_t i = 0; i < node->access_count; i++)
            select_conflicts(node->accesses[i].older, node->accesses[i].writes);
    }
    pthread_mutex_unlock(&graph->lock);
    return &graph->awaited;
}

const atomic_uint *dependences_await_from(struct dependences *graph, uint64_t first,
                                          task_visitor *visit, void *context)
{
    pthread_mutex_lock(&graph->lock);
    for (const struct address_access *access = graph->all_memory.newest;
         access && access->node->number >= first; access = access->older)
        select_node(access->node);
    return visit_and_unlock(graph, visit, context);
}

const atomic_uint *dependences_await_conflicts(struct dependences *graph, void **depend,
                                               task_visitor *visit, void *context)
{
    pthread_mutex_lock(&graph->lock);
    for (size_t i = 0; i < count_of(depend); i++) {
        struct dependence dependence = dependence_at(depend, i);
        const struct access_queue *queue = find_queue(graph, dependence.address);
        if (queue)
            select_conflicts(queue->newest, dependence.writes);
    }
    return visit_and_unlock(graph, visit, context);
}

struct dependences *dependences_new(void)
{
    struct dependences *graph = allocate(sizeof *graph);
    *graph = (struct dependences){.lock = PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP};
    return graph;
}

void dependences_close(struct dependences *graph)
{
    pthread_mutex_lock(&graph->lock);
    graph->is_closed = true;
    unlock_or_free(graph);
}

uint64_t dependences_added(const struct dependences *graph)
{
    return graph->added;
}
