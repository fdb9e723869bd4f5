/* line_transfer CPU CPU: prints the nanoseconds that a cache line takes from one CPU to the other,
 * which are several times fewer if the two share their last level of cache. */
#include "base/clock.h"
#include "base/number.h"
#include "machine/cpu_list.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

enum { WARM_UP = 2, TRANSFERS = 4000 };

static atomic_uint turn;

static void take_turns(unsigned first, unsigned end)
{
    for (unsigned own = first; own < end; own += 2) {
        while (turn != own)
            continue;
        turn = own + 1;
    }
}

static void *answer(void *cpu)
{
    pin_thread((unsigned)*(uint64_t *)cpu);
    take_turns(1, WARM_UP + TRANSFERS);
    return NULL;
}

int main(int argc, char **argv)
{
    uint64_t cpus[2];
    pthread_t thread;
    if (argc != 3 || !parse_u64(argv[1], &cpus[0]) || !parse_u64(argv[2], &cpus[1]) ||
        pthread_create(&thread, NULL, answer, &cpus[1]) != 0)
        return 2;
    pin_thread((unsigned)cpus[0]);
    take_turns(0, WARM_UP + 1);
    int64_t start_ns = monotonic_ns();
    take_turns(WARM_UP + 2, WARM_UP + TRANSFERS);
    printf("%g\n", (double)(monotonic_ns() - start_ns) / TRANSFERS);
    return pthread_join(thread, NULL);
}
