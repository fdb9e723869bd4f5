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

static void update_forked(struct memory_sum *sum, pid_t pid, const struct pid_stat *stat,
                          struct process_memory *memory)
{
    if (!memory->is_known)
        *memory =
            (struct process_memory){stat->resident_bytes, .is_known = true, .was_forked = true};
    int64_t now_ns = monotonic_ns();
    if (!needs_walk(stat, memory) || now_ns < sum->walk_due_ns)
        return;
    int64_t before_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    pid_shared_bytes(pid, &memory->shared_bytes);
    memory->faults = stat->own.page_faults;
    cpu_budget_charge(&sum->walk_due_ns, now_ns, clock_ns(CLOCK_THREAD_CPUTIME_ID) - before_ns,
                      WALK_SHARE, WALK_BURST);
}

static void update_executed(pid_t pid, const struct pid_stat *stat, struct process_memory *memory)
{
    if (memory->is_known && memory->faults == stat->own.page_faults)
        return;
    *memory = (struct process_memory){.faults = stat->own.page_faults, .is_known = true};
    pid_mapped_bytes(pid, &memory->shared_bytes);
}

void memory_sum_add(struct memory_sum *sum, pid_t pid, const struct pid_stat *stat, bool is_forked,
                    struct process_memory *memory)
{
    memory->is_known &= memory->was_forked == is_forked;
    if (is_forked)
        update_forked(sum, pid, stat, memory);
    else
        update_executed(pid, stat, memory);

    uint64_t private_bytes = rise(memory->shared_bytes, stat->resident_bytes);
    sum->private_bytes += private_bytes;
    if (!is_forked)
        sum->mapped_bytes += rise(sum->mapped_bytes, stat->resident_bytes - private_bytes);
}
