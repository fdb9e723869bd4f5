/* counted_group TURNS: counts a loop with a group of four events, as perf stat or PAPI would.
 * Prints the times for which the group was enabled and running, and its counts. */
#include <inttypes.h>
#include <linux/perf_event.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { MEMBERS = 4 };

int main(int argc, char **argv)
{
    int leader = -1;
    for (int i = 0; i < MEMBERS; i++) {
        struct perf_event_attr attributes = {
            .size = sizeof attributes,
            .type = PERF_TYPE_HARDWARE,
            .config = PERF_COUNT_HW_INSTRUCTIONS,
            .disabled = i == 0,
            .read_format =
                PERF_FORMAT_GROUP | PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING,
        };
        long fd = syscall(SYS_perf_event_open, &attributes, 0, -1, leader, 0);
        if (fd < 0) {
            perror("perf_event_open");
            return 1;
        }
        leader = i == 0 ? (int)fd : leader;
    }

    ioctl(leader, PERF_EVENT_IOC_ENABLE, 0);
    for (long turns = argc > 1 ? strtol(argv[1], NULL, 10) : 0; turns > 0; turns--)
        __asm__ volatile("");

    uint64_t words[3 + MEMBERS];
    if (read(leader, words, sizeof words) != sizeof words)
        return 1;
    for (size_t i = 1; i < 3 + MEMBERS; i++)
        printf("%" PRIu64 "\n", words[i]);
    return 0;
}
