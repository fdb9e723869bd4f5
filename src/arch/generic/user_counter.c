#include "arch/user_counter.h"

uint64_t arch_user_counter_request(void)
{
    return 0;
}

bool arch_read_user_counter(uint32_t number, uint64_t *value)
{
    (void)number;
    *value = 0;
    return false;
}
