#include "profile/openmp.h"

#include "util/alloc.h"

#include <stdlib.h>

/* A thread that begins regions, which OpenMP calls the primary thread. */
struct openmp_team {
    uint32_t position; /* the node of the region that it was last seen in, or of its serial code */
    uint32_t *in_credit; /* indices of its positions whose credit is positive */
    size_t in_credit_count;
};

/* A region is known by its body, the function that the compiler outlined. */
struct openmp_region {
    uint32_t body;
    uint32_t caller, first_caller; /* nodes of the primary thread, just above the body; or NONE */
    uint32_t ancestor;             /* until then, what all its positions have had in common */
};

/* A waiting worker's stack does not tell its region, and regions may be far shorter than the time
 * between samples. But workers spend as long in a region as the primary thread does, and wait for
 * whatever part of it they do not work. So each sample of a worker credits the primary thread's
 * position, each sample of work debits its region, and a wait is charged where credit is left. */
struct wait_credit {
    uint32_t position;
    int64_t samples;
};

/* Teams, regions and credit ------------------------------------------------------------------- */

static uint32_t team_of(struct openmp *self, struct profiled_thread *primary)
{
    if (primary->team == NONE) {
        primary->team = (uint32_t)self->team_count;
        PUSH(self->teams, self->team_count)->position = NONE;
    }
    return primary->team;
}

/* A worker's primary thread is the one that created it. If we attached later, it is taken to be the
 * last one of the process that was seen in a region. */
static uint32_t team_of_worker(struct openmp *self, const struct profiled_thread *worker)
{
    pid_t pid = worker->process->pid;
    struct profiled_thread *primary = process_table_find(self->processes, worker->creator);
    if (!primary || primary->process != worker->process)
        primary = process_table_find(self->processes, worker->process->openmp_primary);
    if (!primary || primary->process != worker->process)
        primary = process_table_get(self->processes, pid, pid);
    return team_of(self, primary);
}

static uint32_t region_of(struct openmp *self, uint32_t team, const struct stack_frame *frame)
{
    uint32_t body = outermost_function(self->calls, frame->location);
    uint32_t *number = hash_index_at(&self->by_body, team, body);
    if (*number == NONE) {
        *number = (uint32_t)self->region_count;
        *PUSH(self->regions, self->region_count) = (struct openmp_region){body, NONE, NONE, NONE};
    }
    return *number;
}

static uint32_t body_node(struct openmp *self, const struct openmp_region *region)
{
    return call_tree_child(self->calls, region->caller,
                           call_tree_location(self->calls, region->body, 0, NONE));
}

static struct wait_credit *add_credit(struct openmp *self, uint32_t number, uint32_t position,
                                      int samples)
{
    uint32_t *index = hash_index_at(&self->by_position, number, position);
    if (*index == NONE) {
        *index = (uint32_t)self->credit_count;
        PUSH(self->credits, self->credit_count)->position = position;
    }
    struct openmp_team *team = &self->teams[number];
    struct wait_credit *credit = &self->credits[*index];
    credit->samples += samples;
    if (credit->samples == 1 && samples > 0)
        *PUSH(team->in_credit, team->in_credit_count) = *index;
    for (size_t i = 0; credit->samples == 0 && samples < 0 && i < team->in_credit_count; i++)
        if (team->in_credit[i] == *index)
            team->in_credit[i] = team->in_credit[--team->in_credit_count];
    return credit;
}

/* Returns the position that a worker's wait is charged to. */
static uint32_t charge_wait(struct openmp *self, uint32_t number)
{
    const struct openmp_team *team = &self->teams[number];
    const struct wait_credit *most = add_credit(self, number, team->position, 1);
    for (size_t i = 0; i < team->in_credit_count; i++)
        if (self->credits[team->in_credit[i]].samples > most->samples)
            most = &self->credits[team->in_credit[i]];
    return add_credit(self, number, most->position, -1)->position;
}

/* Stacks -------------------------------------------------------------------------------------- */

/* Returns the node under which a worker's own frames go. */
static uint32_t place_worker(struct openmp *self, const struct profiled_thread *thread,
                             uint32_t root, const struct stack_shape *shape)
{
    uint32_t team = team_of_worker(self, thread), position = self->teams[team].position;
    if (shape->first == shape->end)
        return position == NONE ? root : charge_wait(self, team);

    uint32_t number = region_of(self, team, &shape->frames[shape->first]);
    struct openmp_region *region = &self->regions[number];
    if (region->caller != NONE) {
        add_credit(self, team, position, 1);
        add_credit(self, team, body_node(self, region), -1);
        return region->caller;
    }
    if (position != NONE)
        region->ancestor = region->ancestor == NONE
                               ? position
                               : call_tree_common_ancestor(self->calls, region->ancestor, position);
    return call_tree_child(self->calls, root,
                           call_tree_location(self->calls, self->placeholder, number, NONE));
}

static uint32_t *region_at_call_site(struct openmp *self, uint32_t team,
                                     const struct stack_frame *site)
{
    return hash_index_at(&self->by_call_site, (uint64_t)team << 32 | site->object, site->offset);
}

/* Records that `caller` runs the body in frame `index`. Returns the region's node. */
static uint32_t note_region(struct openmp *self, struct profiled_thread *thread,
                            const struct stack_shape *shape, size_t index, uint32_t caller)
{
    uint32_t team = team_of(self, thread), number = region_of(self, team, &shape->frames[index]);
    struct openmp_region *region = &self->regions[number];
    region->caller = caller;
    region->first_caller = region->first_caller == NONE ? caller : region->first_caller;
    thread->process->openmp_primary =
        shape->is_worker ? thread->process->openmp_primary : thread->tid;

    size_t site = index;
    while (site > 0 && shape->roles[site - 1] >= ROLE_RUNTIME)
        site--;
    if (site > 0 && shape->roles[index - 1] == ROLE_RUNTIME_INVOKE) /* and not a task */
        *region_at_call_site(self, team, &shape->frames[site - 1]) = number;
    return body_node(self, region);
}

/* Repeats the runtime's frames at the end of the stack `model` under another node. */
static uint32_t copy_runtime_frames(struct openmp *self, uint32_t model, uint32_t under)
{
    struct call_node last = self->calls->nodes[model];
    if (last.parent == NONE || frame_role_at(&self->roles, last.location) < ROLE_RUNTIME)
        return under;
    return call_tree_child(self->calls, copy_runtime_frames(self, last.parent, under),
                           last.location);
}

/* The node of the region that a thread is starting or ending at a call site, or NONE. */
static uint32_t region_begun_at(struct openmp *self, uint32_t team, const struct stack_frame *site,
                                uint32_t site_node)
{
    uint32_t number = *region_at_call_site(self, team, site);
    if (number == NONE)
        return NONE;
    struct openmp_region *region = &self->regions[number];
    region->caller = copy_runtime_frames(self, region->caller, site_node);
    return body_node(self, region);
}

/* The innermost frame of a stack that is neither inlined nor in a system library. */
static uint32_t own_code(struct openmp *self, uint32_t node)
{
    for (;; node = self->calls->nodes[node].parent) {
        const struct call_node *at = &self->calls->nodes[node];
        if (at->parent == NONE || (self->calls->locations[at->location].inlined_into == NONE &&
                                   frame_role_at(&self->roles, at->location) == ROLE_PROGRAM))
            return node;
    }
}

/* A task also runs under the runtime, but only the outermost one tells where the thread is. */
static bool is_body(const struct stack_shape *shape, size_t index, bool is_in_region)
{
    if (index <= shape->first || shape->roles[index] >= ROLE_RUNTIME)
        return false;
    return shape->roles[index - 1] == ROLE_RUNTIME_INVOKE ||
           (shape->roles[index - 1] >= ROLE_RUNTIME && !is_in_region && !shape->is_worker);
}

uint32_t openmp_enter(struct openmp *self, struct profiled_thread *thread, uint32_t root,
                      const struct backtrace *trace, bool *is_waiting)
{
    struct stack_shape shape;
    stack_shape_find(&self->roles, trace, &shape);
    uint32_t node = shape.is_worker ? place_worker(self, thread, root, &shape) : root;
    uint32_t team = team_of(self, thread), region = NONE;
    for (size_t i = shape.first; i < shape.end; i++) {
        if (is_body(&shape, i, region != NONE))
            region = note_region(self, thread, &shape, i, node);
        node = call_tree_enter(self->calls, node, shape.frames[i].location);
    }

    bool calls_runtime = shape.end > shape.first && shape.end < shape.depth;
    uint32_t begun =
        calls_runtime ? region_begun_at(self, team, &shape.frames[shape.end - 1], node) : NONE;
    if (shape.depth > 0)
        self->teams[team].position = begun != NONE    ? begun
                                     : region != NONE ? region
                                                      : own_code(self, node);

    if ((*is_waiting = shape.is_waiting))
        return call_tree_child(self->calls, begun != NONE ? begun : node,
                               call_tree_label(self->calls, OPENMP_WAIT));
    for (size_t i = shape.end; i < shape.depth; i++)
        node = call_tree_enter(self->calls, node, shape.frames[i].location);
    return node;
}

uint32_t openmp_resolve(struct openmp *self, uint32_t placeholder)
{
    const struct openmp_region *region = &self->regions[self->calls->locations[placeholder].line];
    if (region->first_caller != NONE || region->ancestor == NONE)
        return region->first_caller;
    return call_tree_child(self->calls, region->ancestor,
                           call_tree_label(self->calls, "[OpenMP region]"));
}

void openmp_open(struct openmp *self, struct process_table *processes)
{
    struct call_tree *calls = processes->objects.calls;
    *self = (struct openmp){
        processes, calls, call_tree_placeholder(calls, "openmp"), {&processes->objects}};
}

void openmp_close(struct openmp *self)
{
    for (size_t i = 0; i < self->team_count; i++)
        free(self->teams[i].in_credit);
    free(self->roles.by_function);
    free(self->teams);
    free(self->regions);
    free(self->credits);
    hash_index_free(&self->by_body);
    hash_index_free(&self->by_call_site);
    hash_index_free(&self->by_position);
}
