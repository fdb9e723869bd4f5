/* publish_frames PERIOD_US: the application "test", whose meters `n` and `total` both tell the
 * frame's number. For each count on standard input it commits that many, and echoes the last. */
#include <prony/board.h>

#include "base/number.h"

#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    struct prony_writer_options options = {sizeof options, NULL, strtol(argv[1], NULL, 10) * 1000};
    struct prony_meter_options counter = {.size = sizeof counter, .kind = PRONY_COUNTER};
    struct prony_writer *writer;
    if (prony_writer_open("test", &options, &writer) < 0 ||
        prony_writer_add(writer, "n", NULL) < 0 ||
        prony_writer_add(writer, "total", &counter) < 0 || prony_writer_publish(writer) < 0)
        return EXIT_FAILURE;

    char line[32];
    for (uint64_t frame = 0, count; fgets(line, sizeof line, stdin) && parse_u64(line, &count);) {
        for (; count > 0; count--) {
            frame++;
            prony_writer_set(writer, 0, (double)frame);
            prony_writer_set(writer, 1, (double)frame);
            prony_writer_commit(writer);
        }
        printf("%llu\n", (unsigned long long)frame);
        fflush(stdout);
    }
    prony_writer_close(writer);
    return EXIT_SUCCESS;
}
