/* publish_named APP [METER level|total|guess UNIT VALUE]...: publishes them until it is killed.
 * A unit of "-" is taken from the name. */
#include <prony/board.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { WORDS_PER_METER = 4 };

static void check(int status)
{
    if (status < 0) {
        fprintf(stderr, "%s\n", prony_last_error());
        exit(EXIT_FAILURE);
    }
}

int main(int argc, char **argv)
{
    struct prony_writer *writer;
    int count = (argc - 2) / WORDS_PER_METER;
    check(prony_writer_open(argv[1], NULL, &writer));
    for (int i = 0; i < count; i++) {
        char **words = argv + 2 + i * WORDS_PER_METER;
        struct prony_meter_options options = {
            .size = sizeof options,
            .kind = strcmp(words[1], "total") == 0 ? PRONY_COUNTER : PRONY_GAUGE,
            .quality = strcmp(words[1], "guess") == 0 ? PRONY_ESTIMATED : PRONY_MEASURED,
            .unit = strcmp(words[2], "-") == 0 ? NULL : words[2],
        };
        check(prony_writer_add(writer, words[0], &options));
    }
    check(prony_writer_publish(writer));
    for (int i = 0; i < count; i++)
        check(prony_writer_set(writer, i, strtod(argv[2 + i * WORDS_PER_METER + 3], NULL)));
    check(prony_writer_commit(writer));
    pause();
    prony_writer_close(writer);
    return EXIT_SUCCESS;
}
