#include "command.h"

#include "base/number.h"
#include "base/sysroot.h"
#include "base/text.h"
#include "base/utf8.h"
#include "board/directory.h"
#include "output/output.h"
#include "output/table.h"
#include "util/spelling.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

enum { MAX_OPTIONS = 32 };

static const struct command *current;
static const struct command_option *active_options[MAX_OPTIONS + 1];
static const char *sysroot, *board;
static const char *given_values[MAX_OPTIONS]; /* of the options that take only one */
static bool wants_help;

int usage_error(const char *format, ...)
{
    char text[2 * ERROR_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    notice("%s", text);
    fprintf(stderr, "Try 'prony%s%s --help'.\n", current ? " " : "", current ? current->name : "");
    return EXIT_USAGE;
}

int unexpected_operand(const char *word)
{
    return usage_error("unexpected argument '%s'", word);
}

int failure(void)
{
    notice("%s", error_text());
    return EXIT_FAILURE;
}

void notice_if_not_run(char *const *argv, int exec_error)
{
    if (exec_error)
        notice("cannot run %s: %s", *argv, strerror(exec_error));
}

static void collect_options(const struct command *command)
{
    static const struct command_option
        board_option = {"board", 0, "DIR", "the board's directory (or PRONY_BOARD)",
                        .text = &board},
        sysroot_option = {"sysroot", 0, "DIR",
                          "read a captured machine from DIR (or PRONY_SYSROOT)", .text = &sysroot},
        help_option = {"help", 'h', NULL, "show this help", .flag = &wants_help};

    const struct command_option **next = active_options;
    for (const struct command_option *option = command->options; option && option->name; option++)
        *next++ = option;
    if (!(command->omits & NO_BOARD))
        *next++ = &board_option;
    if (!(command->omits & NO_SYSROOT))
        *next++ = &sysroot_option;
    *next++ = &help_option;
    *next = NULL;
}

static const struct command_option *find_by_name(const char *name, size_t length)
{
    const struct command_option **option = active_options;
    while (*option && (strncmp((*option)->name, name, length) != 0 || (*option)->name[length]))
        option++;
    return *option;
}

static const struct command_option *find_by_letter(char letter)
{
    const struct command_option **option = active_options;
    while (*option && (*option)->letter != letter && (*option)->other_letter != letter)
        option++;
    return *option;
}

/* With one dash the word may still be a long option, as in -json. */
static int unknown_option_error(const char *word, const char *unknown, int length)
{
    const char *name = word + strspn(word, "-");
    struct suggestion suggestion = {.typed = name, .length = strcspn(name, "=")};
    for (const struct command_option **option = active_options; *option; option++)
        suggestion_consider(&suggestion, (*option)->name);
    return usage_error("there is no option %s%.*s%s", word[1] == '-' ? "--" : "-", length, unknown,
                       format_suggestion(&suggestion, "--").text);
}

static int store_value(const struct command_option *option, const char *value)
{
    if (option->text) {
        *option->text = value;
        return 0;
    }
    if (option->texts) {
        if (option->texts->count == MAX_REPEATS)
            return fail(-E2BIG, "it may be given at most %d times",
                        MAX_REPEATS / (1 + option->extra_words));
        option->texts->items[option->texts->count++] = value;
        return 0;
    }
    if (option->percent)
        return parse_percent(value, option->percent);

    int status = option->count ? parse_count(value, option->count)
                               : parse_duration(value, option->duration_ns);
    if (status == 0 && (option->count ? *option->count == 0 : *option->duration_ns == 0))
        return fail(-ERANGE, "it must be more than 0");
    if (status == 0 && option->count && option->most && *option->count > option->most)
        return fail(-ERANGE, "at most %" PRIu64, option->most);
    return status;
}

static void warn_if_repeated(const struct command_option *option, const char *value)
{
    size_t index = 0;
    while (active_options[index] != option)
        index++;
    const char *earlier = given_values[index];
    if (earlier && strcmp(earlier, value) != 0)
        notice("warning: --%s takes one value, so '%s' replaces '%s'", option->name, value,
               earlier);
    given_values[index] = value;
}

/* `attached_value` is the VALUE of --name=VALUE or -nVALUE, or NULL. May consume further words. */
static int apply_option(const struct command_option *option, const char *attached_value,
                        char ***words)
{
    if (option->flag) {
        *option->flag = true;
        return attached_value ? usage_error("--%s takes no value", option->name) : 0;
    }
    for (int i = 0; i <= option->extra_words; i++) {
        const char *value = i == 0 && attached_value ? attached_value : *++*words;
        if (!value)
            return usage_error("--%s needs a value: %s", option->name, option->value);
        if (store_value(option, value) < 0)
            return usage_error("--%s: %s", option->name, error_text());
        if (!option->texts)
            warn_if_repeated(option, value);
    }

    return 0;
}

static int parse_option(char ***words)
{
    const char *word = **words;
    if (starts_with(word, "--")) {
        const char *name = word + 2, *equals = strchr(name, '=');
        size_t length = strcspn(name, "=");
        const struct command_option *option = find_by_name(name, length);
        return option ? apply_option(option, equals ? equals + 1 : NULL, words)
                      : unknown_option_error(word, name, (int)length);
    }

    for (const char *letter = word + 1; *letter; letter++) {
        const struct command_option *option = find_by_letter(*letter);
        if (!option)
            return unknown_option_error(word, letter, (int)fmax(1, utf8_length(letter)));
        if (!option->flag)
            return apply_option(option, letter[1] ? letter + 1 : NULL, words);
        *option->flag = true;
    }
    return 0;
}

/* Gathers the operands at the front of argv. Not getopt: that accepts abbreviations, which each
 * new option could break, and hides where the -- stood. */
static int parse_arguments(char **argv)
{
    char **operand = argv;
    bool options_ended = false;
    for (char **word = argv + 1; *word; word++) {
        if (options_ended || (*word)[0] != '-' || !(*word)[1]) {
            *operand++ = *word;
            options_ended |= current->wraps;
        } else if (strcmp(*word, "--") != 0) {
            if (parse_option(&word) != 0)
                return EXIT_USAGE;
        } else if (current->after_dashes) {
            *current->after_dashes = word + 1;
            break;
        } else {
            options_ended = true;
        }
    }
    *operand = NULL;
    return 0;
}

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
    static const struct table_column columns[] = {{.min_width = 22}, {NULL, ALIGN_WRAP}};
    struct text_table table = STREAMED_TABLE(stdout, 2, columns);
    char letter[] = {'-', option->letter, ',', '\0'};
    table_add_cell(&table, NULL, "%3s --%s%s%s", option->letter ? letter : "", option->name,
                   option->value ? " " : "", option->value ? option->value : "");
    TABLE_ADD_ROW(&table, option->help);
}

static void print_help(const struct command *command)
{
    print_usage(command);
    printf("\n%c%s.\n", toupper((unsigned char)command->summary[0]), command->summary + 1);
    if (command->details)
        print_wrapped(stdout, NULL, command->details);
    puts("\nOptions:");
    for (const struct command_option **option = active_options; *option; option++)
        print_option(*option);
    printf("\nExample:\n  %s\n", command->example);
}

int command_main(const struct command *command, char **argv)
{
    current = command;
    sysroot = board = NULL;
    wants_help = false;
    memset(given_values, 0, sizeof given_values);
    notice_as(command->name);
    collect_options(command);
    if (parse_arguments(argv) != 0)
        return EXIT_USAGE;
    if (wants_help) {
        print_help(command);
        return EXIT_SUCCESS;
    }

    if (!(command->omits & NO_SYSROOT) && sysroot_choose(sysroot) < 0)
        return failure();
    board_choose(board);
    output_reserve_streams();
    return command->run(argv);
}
