#include "command.h"

#include "base/number.h"
#include "base/sysroot.h"
#include "base/text.h"
#include "board/place.h"
#include "common/memory.h"
#include "common/output.h"
#include "common/spelling.h"
#include "common/style.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

enum { HELP_COLUMN = 26 };

static const struct command *current;
static const char *sysroot, *board;
static bool wants_help;

static const struct command_option common_options[] = {
    {"board", 0, "DIR", "the board's directory (or PRONY_BOARD)", .text = &board},
    {"sysroot", 0, "DIR", "read another machine from under DIR (or PRONY_SYSROOT)",
     .text = &sysroot},
    {"help", 'h', NULL, "show this help", .flag = &wants_help},
    {0},
};

static void complain(const char *text)
{
    fprintf(stderr, "prony%s%s: ", current ? " " : "", current ? current->name : "");
    print_inert(stderr, text);
    fputc('\n', stderr);
}

int usage_error(const char *format, ...)
{
    char text[2 * ERROR_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    complain(text);
    fprintf(stderr, "Try 'prony%s%s --help'.\n", current ? " " : "", current ? current->name : "");
    return EXIT_USAGE;
}

int failure(void)
{
    complain(error_text());
    return EXIT_FAILURE;
}

static void print_options(const struct command_option *options)
{
    for (const struct command_option *option = options; option && option->name; option++) {
        int column = option->letter ? printf("  -%c, ", option->letter) : printf("      ");
        column += printf("--%s %s", option->name, option->value ? option->value : "");
        if (column >= HELP_COLUMN)
            column = printf("\n") - 1;
        printf("%*s", HELP_COLUMN - column, "");
        print_wrapped(stdout, HELP_COLUMN, option->help);
    }
}

static int print_help(const struct command *command)
{
    const char *label = "Usage:", *form = command->usage;
    do {
        int length = (int)strcspn(form, "\n");
        printf("%-6s prony %s %.*s\n", label, command->name, length, form);
        label = "";
        form += length;
    } while (*form++);

    printf("\n%c%s.\n", command->summary[0] - 'a' + 'A', command->summary + 1);
    if (command->details)
        print_wrapped(stdout, 0, command->details);
    puts("\nOptions:");
    print_options(command->options);
    print_options(common_options);
    printf("\nExample:\n  %s\n", command->example);
    return EXIT_SUCCESS;
}

/* By its name, of the given length; or with a length of 0, by its letter. */
static const struct command_option *find_option(const char *name, size_t length)
{
    const struct command_option *lists[] = {current->options, common_options};
    for (size_t i = 0; i < LENGTH(lists); i++)
        for (const struct command_option *option = lists[i]; option && option->name; option++)
            if (length ? strlen(option->name) == length && memcmp(option->name, name, length) == 0
                       : option->letter == *name)
                return option;
    return NULL;
}

static struct guess guess_option(const char *name)
{
    struct guess guess = {.typed = name, .length = strcspn(name, "=")};
    const struct command_option *lists[] = {current->options, common_options};
    for (size_t i = 0; i < LENGTH(lists); i++)
        for (const struct command_option *option = lists[i]; option && option->name; option++)
            guess_consider(&guess, option->name);
    return guess;
}

/* With one dash the word may still be a long option, as in -json. */
static int refuse_option(const char *word, const char *unknown, int length)
{
    struct guess guess = guess_option(word + strspn(word, "-"));
    return usage_error("there is no option %s%.*s%s", word[1] == '-' ? "--" : "-", length, unknown,
                       guess_hint(&guess, "--").text);
}

static int store(const struct command_option *option, const char *value)
{
    int status = 0;
    if (option->text) {
        *option->text = value;
    } else if (option->texts) {
        if (option->texts->count == MAX_REPEATS)
            return fail(-E2BIG, "it may be given at most %d times", MAX_REPEATS);
        option->texts->items[option->texts->count++] = value;
    } else if (option->percent) {
        status = parse_percent(value, option->percent);
    } else if (option->duration_ns) {
        if ((status = parse_duration(value, option->duration_ns)) == 0 && !*option->duration_ns)
            status = fail(-ERANGE, "it must be more than 0");
    } else if ((status = parse_count(value, option->count)) == 0 && !*option->count) {
        status = fail(-ERANGE, "it must be more than 0");
    }
    return status;
}

/* `joined` is a value in the option's own word, or NULL. May take the next word. */
static int apply(const struct command_option *option, const char *joined, char ***words)
{
    if (option->flag) {
        *option->flag = true;
        return joined ? usage_error("--%s takes no value", option->name) : 0;
    }
    if (!joined && !(*words)[1])
        return usage_error("--%s needs a value: %s", option->name, option->value);
    if (store(option, joined ? joined : *++*words) < 0)
        return usage_error("--%s: %s", option->name, error_text());
    return 0;
}

static int take_option(char ***words)
{
    const char *word = **words;
    if (starts_with(word, "--")) {
        const char *name = word + 2, *equals = strchr(name, '=');
        size_t length = strcspn(name, "=");
        const struct command_option *option = length ? find_option(name, length) : NULL;
        return option ? apply(option, equals ? equals + 1 : NULL, words)
                      : refuse_option(word, name, (int)length);
    }

    for (const char *letter = word + 1; *letter; letter++) {
        const struct command_option *option = find_option(letter, 0);
        if (!option)
            return refuse_option(word, letter, (int)fmax(1, utf8_length(letter)));
        if (!option->flag)
            return apply(option, letter[1] ? letter + 1 : NULL, words);
        *option->flag = true;
    }
    return 0;
}

int command_main(const struct command *command, char **argv)
{
    /* Not getopt: it accepts abbreviations, which each new option could break, and hides where the
     * -- stood. Operands are gathered at the front of argv. */
    char **operand = argv, **after_dashes = NULL;
    bool options_ended = false;
    current = command;
    for (char **word = argv + 1; *word; word++) {
        if (options_ended || (*word)[0] != '-' || !(*word)[1]) {
            *operand++ = *word;
            options_ended |= command->wraps;
        } else if (strcmp(*word, "--") == 0) {
            after_dashes = operand;
            options_ended = true;
        } else if (take_option(&word) != 0) {
            return EXIT_USAGE;
        }
    }
    *operand = NULL;

    if (wants_help)
        return print_help(command);
    if (sysroot_choose(sysroot) < 0)
        return failure();
    board_choose(board);
    output_reserve_streams();
    return command->run(argv, after_dashes);
}
