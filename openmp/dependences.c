#include "dependences.h"

#include "runtime.h"

#include <pthread.h>
#include <search.h>
#include <stdint.h>
#include <stdlib.h>

enum { DEPEND_IN = 1 }; /* the kind in a depend object */

struct node_list {
    struct dependence_node *node;
    struct node_list *next;
};

struct dependence_node {
    struct dependences *graph;
    void *task;          /* NULL once it has finished */
    size_t predecessors; /* that have not finished */
    struct node_list *successors;
};

struct address_use {
    const void *address;
    struct dependence_node *writer; /* the latest */
    struct node_list *readers;      /* since that writer */
};

struct dependences {
    pthread_mutex_t lock;
    void *uses; /* a search tree of struct address_use */
    struct node_list *nodes;
    uint64_t id; /* never reused, unlike the address */
    size_t count, unfinished;
    bool is_closed;
};

struct dependence {
    const void *address;
    bool writes;
};

/* The old form is a count, the number that write, and the addresses with those first. The new form
 * starts with 0, a count and the numbers of out, mutexinoutset and in, and ends with depend
 * objects. Any kind but `in` is treated as a write, which is a valid order for it. */
static size_t count_of(void **depend)
{
    return (uintptr_t)(depend[0] ? depend[0] : depend[1]);
}

static struct dependence dependence_at(void **depend, size_t i)
{
    if (depend[0])
        return (struct dependence){depend[2 + i], i < (uintptr_t)depend[1]};
    size_t writers = (uintptr_t)depend[2] + (uintptr_t)depend[3];
    if (i < writers + (uintptr_t)depend[4])
        return (struct dependence){depend[5 + i], i < writers};
    void **object = depend[5 + i];
    return (struct dependence){object[0], (uintptr_t)object[1] != DEPEND_IN};
}

bool depends_on_all_memory(void **depend)
{
    for (size_t i = 0; i < count_of(depend); i++)
        if (!dependence_at(depend, i).address)
            return true;
    return false;
}

static void prepend(struct node_list **list, struct dependence_node *node)
{
    struct node_list *item = allocate(sizeof *item);
    *item = (struct node_list){node, *list};
    *list = item;
}

static struct dependence_node *take_first(struct node_list **list)
{
    struct node_list *item = *list;
    if (!item)
        return NULL;
    struct dependence_node *node = item->node;
    *list = item->next;
    free(item);
    return node;
}

static int by_address(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t)((const struct address_use *)left)->address;
    uintptr_t b = (uintptr_t)((const struct address_use *)right)->address;
    return (a > b) - (a < b);
}

static struct address_use *use_of(struct dependences *graph, const void *address)
{
    struct address_use key = {.address = address};
    struct address_use **slot = tsearch(&key, &graph->uses, by_address);
    if (!slot)
        fatal_error("out of memory");
    if (*slot == &key) {
        *slot = allocate(sizeof key);
        **slot = key;
    }
    return *slot;
}

static void add_edge(struct dependence_node *from, struct dependence_node *to)
{
    if (from && from != to && from->task) {
        prepend(&from->successors, to);
        to->predecessors++;
    }
}

static void add_use(struct dependence_node *node, struct dependence dependence)
{
    struct address_use *use = use_of(node->graph, dependence.address);
    add_edge(use->writer, node);
    if (!dependence.writes) {
        prepend(&use->readers, node);
        return;
    }
    for (struct dependence_node *reader; (reader = take_first(&use->readers));)
        add_edge(reader, node);
    use->writer = node;
}

bool dependences_add(struct dependences *graph, void **depend, void *task,
                     struct dependence_node **result)
{
    struct dependence_node *node = *result = allocate(sizeof *node);
    *node = (struct dependence_node){.graph = graph, .task = task};
    pthread_mutex_lock(&graph->lock);
    prepend(&graph->nodes, node);
    graph->count++;
    graph->unfinished++;
    for (size_t i = 0; i < count_of(depend); i++)
        add_use(node, dependence_at(depend, i));
    bool is_ready = node->predecessors == 0;
    pthread_mutex_unlock(&graph->lock);
    return is_ready;
}

static void free_use(void *item)
{
    struct address_use *use = item;
    while (take_first(&use->readers))
        continue;
    free(use);
}

static void unlock_or_free(struct dependences *graph)
{
    bool is_unused = graph->is_closed && graph->unfinished == 0;
    pthread_mutex_unlock(&graph->lock);
    if (!is_unused)
        return;
    tdestroy(graph->uses, free_use);
    while (graph->nodes)
        free(take_first(&graph->nodes));
    pthread_mutex_destroy(&graph->lock);
    free(graph);
}

void dependences_finish(struct dependence_node *node, void (*release)(void *context, void *task),
                        void *context)
{
    struct dependences *graph = node->graph;
    pthread_mutex_lock(&graph->lock);
    node->task = NULL;
    for (struct dependence_node *next; (next = take_first(&node->successors));)
        if (--next->predecessors == 0)
            release(context, next->task);
    graph->unfinished--;
    unlock_or_free(graph);
}

struct dependences *dependences_new(void)
{
    static _Atomic uint64_t last_id;
    struct dependences *graph = allocate(sizeof *graph);
    *graph = (struct dependences){.lock = PTHREAD_MUTEX_INITIALIZER, .id = ++last_id};
    return graph;
}

void dependences_close(struct dependences *graph)
{
    pthread_mutex_lock(&graph->lock);
    graph->is_closed = true;
    unlock_or_free(graph);
}

uint64_t dependences_of(const struct dependence_node *node)
{
    return node->graph->id;
}

size_t dependences_count(const struct dependences *graph)
{
    return graph->count;
}
