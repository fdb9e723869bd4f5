#include "arch/user_counter.h"

enum { WANTS_USER_ACCESS = 1 << 1, CYCLE_COUNTER = 31 };

/* Each counter is a register of its own, named in the instruction. */
#define READ(number, name)                                                                         \
    case number:                                                                                   \
        __asm__ volatile("mrs %0, " name : "=r"(*value));                                          \
        return true;
#define EVENT(number) READ(number, "pmevcntr" #number "_el0")
#define TEN_EVENTS(tens)                                                                           \
    EVENT(tens##0)                                                                                 \
    EVENT(tens##1)                                                                                 \
    EVENT(tens##2)                                                                                 \
    EVENT(tens##3)                                                                                 \
    EVENT(tens##4) EVENT(tens##5) EVENT(tens##6) EVENT(tens##7) EVENT(tens##8) EVENT(tens##9)

uint64_t arch_user_counter_request(void)
{
    return WANTS_USER_ACCESS;
}

bool arch_read_user_counter(uint32_t number, uint64_t *value)
{
    switch (number) {
        TEN_EVENTS()
        TEN_EVENTS(1)
        TEN_EVENTS(2)
        EVENT(30)
        READ(CYCLE_COUNTER, "pmccntr_el0")
    default:
        return false;
    }
}
