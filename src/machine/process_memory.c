#include "machine/process_memory.h"

#include "base/cpu_budget.h"
#include "base/number.h"

#include <unistd.h>

#define WALK_SHARE 0.001 /* of a CPU */
#define WALK_BURST (20 * SECOND)

/* A page stops being shared only by a fault. The child of a vfork makes fewer than this, which
 * matters because a walk would take all of its parent's pages for its own. */
enum { FEWEST_FAULTS = 64 };

static bool needs_walk(const struct pid_stat *stat, const struct process_memory *memory)
{
    uint64_t faults = rise(memory->faults, stat->own.page_faults);
    uint64_t shared_pages = memory->shared_bytes / (uint64_t)sysconf(_SC_PAGESIZE);
    return faults >= FEWEST_FAULTS &&
           (memory->faults == 0 || (shared_pages > 1024 && faults > shared_pages / 16));
}

static void walk_if_due(struct memory_sum *sum, pid_t pid, const struct pid_stat *stat,
                        struct process_memory *memory)
{
    int64_t now_ns = monotonic_ns();
    if (now_ns < sum->walk_due_ns)
        return;
    int64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    pid_shared_bytes(pid, &memory->shared_bytes);
    memory->faults = stat->own.page_faults;
    int64_t cost_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns;
    sum->walk_ns += cost_ns;
    cpu_budget_charge(&sum->walk_due_ns, now_ns, cost_ns, WALK_SHARE, WALK_BURST);
}

void memory_sum_add_forked(struct memory_sum *sum, pid_t pid, const struct pid_stat *stat,
                           uint64_t parent_bytes, struct process_memory *memory)
{
    /* Until a walk, it is taken to share all that it can. */
    if (!memory->was_forked)
        *memory = (struct process_memory){
            .shared_bytes =
                parent_bytes < stat->resident_bytes ? parent_bytes : stat->resident_bytes,
            .was_forked = true,
        };
    if (needs_walk(stat, memory))
        walk_if_due(sum, pid, stat, memory);
    sum->private_bytes += rise(memory->shared_bytes, stat->resident_bytes);
}

void memory_sum_add(struct memory_sum *sum, pid_t pid, const struct pid_stat *stat,
                    struct process_memory *memory)
{
    if (memory->was_forked || memory->faults != stat->own.page_faults) {
        *memory = (struct process_memory){.faults = stat->own.page_faults};
        pid_mapped_bytes(pid, &memory->shared_bytes);
    }
    uint64_t private_bytes = rise(memory->shared_bytes, stat->resident_bytes);
    sum->private_bytes += private_bytes;
    sum->mapped_bytes += rise(sum->mapped_bytes, stat->resident_bytes - private_bytes);
}
