#include "compare/command_line.h"

#include "board/naming.h"
#include "process/executable.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define BLANKS " \t\n"

/* Copies one word to *out without its quotes, and advances both. False if a quote is left open. */
static bool scan_word(const char **text, char **out)
{
    const char *at = *text;
    char quote = 0;
    for (; *at && (quote || !strchr(BLANKS, *at)); at++) {
        if (*at == '\\' && at[1] && (!quote || (quote == '"' && strchr("\"\\$`", at[1]))))
            *(*out)++ = *++at;
        else if (*at == quote)
            quote = 0;
        else if (!quote && strchr("'\"", *at))
            quote = *at;
        else
            *(*out)++ = *at;
    }
    *(*out)++ = '\0';
    *text = at;
    return !quote;
}

char **command_to_argv(const char *command, const char *shell)
{
    const char *text = shell ? shell : command;
    size_t size = strlen(text) + 1, max_words = size / 2 + 3, count = 0;
    char **words = must(calloc(1, max_words * sizeof *words + size));
    char *out = (char *)(words + max_words);
    bool is_closed = true;
    for (const char *rest = text; *(rest += strspn(rest, BLANKS));) {
        words[count++] = out;
        is_closed = scan_word(&rest, &out);
    }
    if (!is_closed || count == 0) {
        error_set("'%.300s' %s", text, count ? "has a quote that is not closed" : "is empty");
        free(words);
        return NULL;
    }
    if (shell)
        memcpy(words + count, (const char *[]){"-c", command}, 2 * sizeof *words);
    return words;
}

bool needs_shell(const char *command)
{
    char **words = is_plain_name(command, " ./=:,+@%") ? command_to_argv(command, NULL) : NULL;
    char *path = words && !strchr(words[0], '=') ? executable_find(words[0]) : NULL;
    bool direct = path != NULL;
    free(path);

    free(words);
    return !direct;
}
