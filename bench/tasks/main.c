/* The program that each runtime is linked into. */
#include "kernels.h"
#include "phases.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

static long rounds = 1, turns;

static void take_turns(void *context)
{
    prepare_phases(context);
    if (turns == 0)
        run_phases(context, rounds);
    for (long turn = 0; turn < turns; turn++) {
        raise(SIGSTOP);
        run_phases(context, rounds);
    }
}

int main(int argc, char **argv)
{
    if (argc < 2 || argc > 4 || (argc > 2 && (rounds = strtol(argv[2], NULL, 10)) < 1) ||
        (argc > 3 && (turns = strtol(argv[3], NULL, 10)) < 1) || !choose_phases(argv[1])) {
        fprintf(stderr,
                "Usage: %s KERNEL[,KERNEL...] [ROUNDS [TURNS]]\n"
                "Prints each kernel's name, wall seconds and CPU seconds.\n"
                "With TURNS, does all that so many times, and stops itself before each.\n",
                argv[0]);
        return 2;
    }
    runtime_main(take_turns);
    return answers_are_right() ? 0 : 1;
}
