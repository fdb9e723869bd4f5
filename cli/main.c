#include "base/text.h"
#include "command.h"
#include "output/output.h"
#include "process/file_limit.h"
#include "util/spelling.h"

#include <string.h>

static void print_overview(FILE *stream)
{
    fputs("Usage: prony COMMAND [OPTION...]\n\n"
          "Tells what a CPU is really doing: clock, heat, energy and memory contention.\n",
          stream);
    for (size_t i = 0; commands[i].command; i++) {
        if (commands[i].heading)
            fprintf(stream, "\n%s:\n", commands[i].heading);
        fprintf(stream, "  %-9s %s\n", commands[i].command->name, commands[i].command->summary);
    }
    fputs("\n'prony COMMAND --help' describes a command; 'prony --version' shows the version.\n\n"
          "Example: prony stat -- make\n",
          stream);
}

static int unknown_command_error(const char *name)
{
    if (name[0] == '-')
        return usage_error("options follow the command's name, as in 'prony stat %s ...'", name);
    struct suggestion suggestion = {.typed = name, .length = strlen(name)};
    for (size_t i = 0; commands[i].command; i++)
        suggestion_consider(&suggestion, commands[i].command->name);
    return usage_error("there is no command '%s'%s", name, format_suggestion(&suggestion, "").text);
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

    const struct command *command = command_named(name);
    return command ? command_main(command, argv + 1) : unknown_command_error(name);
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
