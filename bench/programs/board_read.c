/* Prints the nanoseconds for one read: board_read value|reading METERS, or board_read perf. */
#include "base/clock.h"
#include "base/text.h"
#include "machine/perf_access.h"

#include <prony/board.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static double time_perf(void)
{
    enum { READS = 50000 };
    struct perf_event_attr attributes = {
        .type = PERF_TYPE_SOFTWARE, .config = PERF_COUNT_SW_TASK_CLOCK, .exclude_kernel = 1};
    int fd = perf_open(&attributes, 0, -1, -1, 0);
    uint64_t count;

    int64_t start_ns = monotonic_ns();
    for (int i = 0; i < READS; i++)
        if (read(fd, &count, sizeof count) != sizeof count)
            exit(EXIT_FAILURE);
    return (double)(monotonic_ns() - start_ns) / READS;
}

static struct prony_writer *publish(int meters)
{
    struct prony_writer_options options = {.size = sizeof options, .period_ns = SECOND};
    struct prony_writer *writer;
    if (prony_writer_open("bench", &options, &writer) < 0)
        exit(EXIT_FAILURE);
    for (int i = 0; i < meters; i++) {
        char name[16];
        text_format(name, sizeof name, "m%d", i);
        prony_writer_add(writer, name, NULL);
    }
    if (prony_writer_publish(writer) < 0 || prony_writer_set(writer, meters - 1, 1) < 0)
        exit(EXIT_FAILURE);
    prony_writer_commit(writer);
    return writer;
}

static double time_board(int meters, bool whole)
{
    enum { READS = 5000000 };
    struct prony_writer *writer = publish(meters);
    struct prony_board *board;
    if (prony_board_open(NULL, &board) < 0)
        exit(EXIT_FAILURE);
    const struct prony_meter *meter = prony_board_meter(board, (size_t)meters - 1);
    struct prony_reading reading;

    int64_t start_ns = monotonic_ns();
    for (int i = 0; i < READS; i++)
        if (whole ? prony_meter_read(meter, &reading) < 0 : prony_meter_value(meter) != 1)
            exit(EXIT_FAILURE);
    double ns = (double)(monotonic_ns() - start_ns) / READS;
    prony_board_close(board);
    prony_writer_close(writer);
    return ns;
}

int main(int argc, char **argv)
{
    if (argc < 3)
        printf("%f\n", time_perf());
    else
        printf("%f\n", time_board((int)strtol(argv[2], NULL, 10), strcmp(argv[1], "reading") == 0));
    return EXIT_SUCCESS;
}
