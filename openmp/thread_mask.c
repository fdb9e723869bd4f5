/* These use system calls, because this library interposes libc's wrappers. */
#include "thread_mask.h"

#include <sys/syscall.h>
#include <unistd.h>

bool mask_read(const struct thread_mask *thread, cpu_set_t *mask)
{
    CPU_ZERO(mask);
    return syscall(SYS_sched_getaffinity, thread->id, sizeof *mask, mask) > 0;
}

static bool write_mask(const struct thread_mask *thread, const cpu_set_t *mask)
{
    return syscall(SYS_sched_setaffinity, thread->id, sizeof *mask, mask) == 0;
}

void mask_confine(struct thread_mask *thread, const cpu_set_t *chosen)
{
    if (!mask_read(thread, &thread->own))
        return;
    CPU_AND(&thread->confined, &thread->own, chosen);
    if (CPU_COUNT(&thread->confined) == 0)
        thread->confined = *chosen;
    thread->is_confined = write_mask(thread, &thread->confined);
}

static bool is_still_confined(struct thread_mask *thread)
{
    cpu_set_t mask;
    if (!thread->is_confined || !mask_read(thread, &mask))
        return false;
    CPU_AND(&thread->confined, &thread->confined, &mask); /* a cpuset may have removed CPUs */
    return CPU_EQUAL(&mask, &thread->confined);
}

bool mask_move_to(struct thread_mask *thread, size_t cpu)
{
    cpu_set_t mask = {0};
    CPU_SET(cpu, &mask);
    if (!CPU_ISSET(cpu, &thread->own) || !is_still_confined(thread) || !write_mask(thread, &mask))
        return false;
    thread->confined = mask;
    return true;
}

void mask_restore(struct thread_mask *thread)
{
    if (is_still_confined(thread))
        write_mask(thread, &thread->own);
    thread->is_confined = false;
}
