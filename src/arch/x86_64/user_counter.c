#include "arch/user_counter.h"

#include <x86intrin.h>

uint64_t arch_user_counter_request(void)
{
    return 0;
}

bool arch_read_user_counter(uint32_t number, uint64_t *value)
{
    *value = __rdpmc((int)number);
    return true;
}
