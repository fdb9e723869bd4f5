#include "compare/invocation.h"

#include "board/naming.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <unistd.h>

static bool is_program(const char *name)
{
    if (strchr(name, '/'))
        return true;
    bool found = false;
    for (const char *rest = getenv("PATH"); rest && *rest && !found; rest += *rest == ':') {
        size_t length = strcspn(rest, ":");
        char *path = text_new("%.*s/%s", (int)length, rest, name);
        found = access(path, X_OK) == 0;
        free(path);
        rest += length;
    }
    return found;
}

bool needs_shell(const char *command)
{
    char **words = command_to_argv(command, false);
    bool direct = is_plain_name(command, " ./=:,+@%") && words[0] && !strchr(words[0], '=') &&
                  is_program(words[0]);
    free(words);
    return !direct;
}

char **command_to_argv(const char *command, bool shell)
{
    size_t size = strlen(command) + 1, max_words = size / 2 + 4;
    char **words = must(calloc(1, max_words * sizeof *words + size));
    char *text = memcpy(words + max_words, command, size);
    if (shell)
        return memcpy(words, (char *[]){"/bin/sh", "-c", text}, 3 * sizeof *words);

    char *rest;
    for (char **word = words; (*word = strtok_r(word == words ? text : NULL, " ", &rest));)
        word++;
    return words;
}
