/* Counts primes for some seconds, and publishes its progress for `prony get 'app.*'`.
 *
 *     cc publish_meters.c $(pkg-config --cflags --libs prony) -o publish_meters
 *     ./publish_meters 60
 */
#include <prony/board.h>

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static bool is_prime(long number)
{
    for (long divisor = 2; divisor * divisor <= number; divisor++)
        if (number % divisor == 0)
            return false;
    return true;
}

int main(int argc, char **argv)
{
    time_t end = time(NULL) + (argc > 1 ? strtol(argv[1], NULL, 10) : 10);
    struct prony_meter_options counter = {.size = sizeof counter, .kind = PRONY_COUNTER};
    struct prony_writer *writer = NULL;
    int found, latest;
    if (prony_writer_open("primes", NULL, &writer) < 0 ||
        (found = prony_writer_add(writer, "found", &counter)) < 0 ||
        (latest = prony_writer_add(writer, "latest", NULL)) < 0 ||
        prony_writer_publish(writer) < 0) {
        fprintf(stderr, "%s\n", prony_last_error());
        prony_writer_close(writer);
        return EXIT_FAILURE;
    }

    for (long number = 2, count = 0; time(NULL) < end; number++) {
        if (!is_prime(number))
            continue;
        prony_writer_set(writer, found, (double)++count);
        prony_writer_set(writer, latest, (double)number);
        prony_writer_commit(writer);
    }
    prony_writer_close(writer);
    return EXIT_SUCCESS;
}
