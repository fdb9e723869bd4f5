#include "base/array.h"
#include "base/text.h"
#include "command.h"
#include "common/file_limit.h"
#include "common/output.h"
#include "common/spelling.h"

#include <string.h>

/* In the order of the help. */
#define COMMANDS(X)                                                                                \
    /* measuring a run */                                                                          \
    X(stat_command)                                                                                \
    X(compare_command)                                                                             \
    X(job_command)                                                                                 \
    /* looking at the machine */                                                                   \
    X(info_command)                                                                                \
    X(get_command)                                                                                 \
    X(boost_command)                                                                               \
    X(temp_command)                                                                                \
    X(hot_command)                                                                                 \
    X(msr_command)                                                                                 \
    X(capture_command)                                                                             \
    /* watching over time */                                                                       \
    X(top_command)                                                                                 \
    X(daemon_command)                                                                              \
    X(log_command)                                                                                 \
    X(view_command)                                                                                \
    X(serve_command)                                                                               \
    /* inside a program */                                                                         \
    X(profile_command)                                                                             \
    X(throttle_command)                                                                            \
    /* putting a load on the machine */                                                            \
    X(trigger_command)                                                                             \
    X(clone_command)                                                                               \
    X(replay_command)

#define DECLARE(name) extern const struct command name;
#define ADDRESS(name) &(name),

COMMANDS(DECLARE)

static const struct command *const commands[] = {COMMANDS(ADDRESS)};

static void print_overview(FILE *stream)
{
    fputs("Usage: prony COMMAND [OPTION...]\n\n"
          "Tells what a CPU is really doing: clock, heat, energy and memory contention.\n\n"
          "Commands:\n",
          stream);
    for (size_t i = 0; i < LENGTH(commands); i++)
        fprintf(stream, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\n'prony COMMAND --help' describes one, and 'prony --version' gives the version.\n",
          stream);
}

static int refuse_command(const char *name)
{
    if (name[0] == '-')
        return usage_error("options follow the command's name, as in 'prony stat %s ...'", name);
    struct guess guess = {.typed = name, .length = strlen(name)};
    for (size_t i = 0; i < LENGTH(commands); i++)
        guess_consider(&guess, commands[i]->name);
    return usage_error("there is no command '%s'%s", name, guess_hint(&guess, "").text);
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_overview(stderr);
        return EXIT_USAGE;
    }
    const char *name = argv[1];
    if (strcmp(name, "help") == 0 && argc > 2)
        return dispatch(3, (char *[]){argv[0], argv[2], "--help", NULL});
    if (has_word("--help -h help", name)) {
        print_overview(stdout);
        return EXIT_SUCCESS;
    }
    if (has_word("--version -V version", name)) {
        puts("prony " PRONY_VERSION);
        return EXIT_SUCCESS;
    }

    for (size_t i = 0; i < LENGTH(commands); i++)
        if (strcmp(name, commands[i]->name) == 0)
            return command_main(commands[i], argv + 1);
    return refuse_command(name);
}

int main(int argc, char **argv)
{
    /* A report is then a few writes, and other processes' lines do not cut into its own. */
    setvbuf(stderr, NULL, _IOLBF, 0);
    raise_file_limit();
    int status = dispatch(argc, argv);

    struct output output;
    output_open(&output, NULL, stdout);
    return status == EXIT_SUCCESS && output_close(&output) < 0 ? failure() : status;
}
