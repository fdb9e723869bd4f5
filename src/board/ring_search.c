#include "board/ring_search.h"

int64_t ring_time_of(const struct ring *ring, uint64_t sequence)
{
    int64_t time_ns;
    return ring_read(ring, sequence, 0, 0, &time_ns, NULL) ? time_ns : 0;
}

uint64_t ring_search(const struct ring *ring, int64_t time_ns)
{
    uint64_t high = ring_newest(ring), low = ring_oldest(ring, high) - 1;
    while (low < high) {
        /* A frame that is overwritten meanwhile has time 0, and was indeed among the oldest. */
        uint64_t middle = high - (high - low) / 2;
        if (ring_time_of(ring, middle) <= time_ns)
            low = middle;
        else
            high = middle - 1;
    }
    return low;
}
