/* Prints a meter of a running daemon or application, once a second.
 *
 *     cc read_board.c $(pkg-config --cflags --libs prony) -o read_board
 *     ./read_board system.clock_mhz 5
 */
#include <prony/board.h>

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    const char *name = argc > 1 ? argv[1] : "system.clock_mhz";
    long lines = argc > 2 ? strtol(argv[2], NULL, 10) : 1;

    struct prony_board *board;
    if (prony_board_open(NULL, &board) < 0) {
        fprintf(stderr, "%s\n", prony_last_error());
        return EXIT_FAILURE;
    }
    const struct prony_meter *meter = prony_board_find(board, name);
    if (!meter)
        fprintf(stderr, "nothing publishes %s\n", name);

    while (meter && lines-- > 0) {
        struct prony_reading reading;
        if (prony_meter_read(meter, &reading) == 0 && !(reading.flags & PRONY_STALE)) {
            printf("%g %s\n", reading.value, prony_meter_unit(meter));
        } else {
            puts("unknown");
            prony_board_refresh(board); /* its writer may have been restarted */
        }
        if (lines > 0)
            sleep(1);
    }
    prony_board_close(board);
    return meter ? EXIT_SUCCESS : EXIT_FAILURE;
}
