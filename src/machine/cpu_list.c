#include "machine/cpu_list.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/number.h"

#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

bool cpu_list_has(const char *list, unsigned cpu)
{
    for (uint64_t first, last; scan_u64(&list, &first); list += *list == ',') {
        last = first;
        if (*list == '-') {
            list++;
            scan_u64(&list, &last);
        }
        if (cpu >= first && cpu <= last)
            return true;
    }
    return false;
}

int pin_thread(unsigned cpu)
{
    cpu_set_t set[MAX_CPUS / CPU_SETSIZE] = {0};
    CPU_SET_S(cpu, sizeof set, set);
    return sched_setaffinity(0, sizeof set, set) < 0 ? negative_errno() : 0;
}

void request_short_time_slice(void)
{
    /* The kernel's struct sched_attr, whose header conflicts with older C libraries'. */
    struct {
        uint32_t size, policy;
        uint64_t flags;
        int32_t nice;
        uint32_t priority;
        uint64_t runtime_ns, deadline_ns, period_ns;
    } attributes = {0};
    if (syscall(SYS_sched_getattr, 0, &attributes, sizeof attributes, 0) < 0 ||
        attributes.policy != SCHED_OTHER)
        return;
    attributes.runtime_ns = 100 * MICROSECOND;
    syscall(SYS_sched_setattr, 0, &attributes, 0);
}
