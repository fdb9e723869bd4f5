#include "machine/cpu_list.h"

#include "base/error.h"
#include "base/number.h"

#include <sched.h>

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
