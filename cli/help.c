#include "help.h"

#include "output/format.h"

#include <ctype.h>
#include <string.h>

enum { HELP_COLUMN = 26 };

static void print_usage(const struct command *command)
{
    const char *label = "Usage:", *form = command->usage;
    do {
        int length = (int)strcspn(form, "\n");
        printf("%-6s prony %s %.*s\n", label, command->name, length, form);
        label = "";
        form += length;
    } while (*form++);
}

static void print_option(const struct command_option *option)
{
    int column = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
    column += printf("--%s", option->name);
    if (option->value)
        column += printf(" %s", option->value);
    if (column + 2 > HELP_COLUMN)
        column = printf("\n") - 1;
    printf("%*s", HELP_COLUMN - column, "");
    print_wrapped(stdout, HELP_COLUMN, option->help);
}

void print_help(const struct command *command, const struct command_option *const *options)
{
    print_usage(command);
    printf("\n%c%s.\n", toupper((unsigned char)command->summary[0]), command->summary + 1);
    if (command->details)
        print_wrapped(stdout, 0, command->details);
    puts("\nOptions:");
    for (; *options; options++)
        print_option(*options);
    printf("\nExample:\n  %s\n", command->example);
}
