#include "compare/expansion.h"

#include "base/array.h"
#include "compare/parameters.h"

#include <stdlib.h>

static size_t length_of(const char *const *list)
{
    size_t length = 0;
    while (list[length])
        length++;
    return length;
}

static int check_counts(const struct command_patterns *patterns, size_t typed, size_t total)
{
    if (typed == 0)
        return fail(-EINVAL, "name the commands to measure, each in quotes");
    if (total > MAX_COMMANDS)
        return fail(-E2BIG, "at most %d commands%s", MAX_COMMANDS,
                    total > typed ? ", counting each value of the parameters" : "");
    size_t names = length_of(patterns->names);
    if (names > typed && names != total)
        return fail(-EINVAL, "there are %zu names for %zu commands", names, total);

    const struct {
        const char *option;
        size_t count;
    } hooks[] = {
        {"--setup", length_of(patterns->setups)},
        {"--prepare", length_of(patterns->prepares)},
        {"--cleanup", length_of(patterns->cleanups)},
    };
    for (size_t i = 0; i < LENGTH(hooks); i++)
        if (hooks[i].count > 1 && hooks[i].count != typed && hooks[i].count != total)
            return fail(-EINVAL, "give %s once, or once for each of the %zu commands",
                        hooks[i].option, total);
    return 0;
}

static char *hook_for(const char *const *list, size_t index, json_t *combination)
{
    size_t count = length_of(list);
    return count ? parameters_substitute(combination, list[index % count]) : NULL;
}

/* A name also states the parameters that would not otherwise show, so that each is distinct. */
static char *name_for(const struct command_patterns *patterns, size_t index, json_t *combination)
{
    size_t typed = length_of(patterns->commands), names = length_of(patterns->names);
    if (names > typed)
        return parameters_substitute(combination, patterns->names[index]);
    const char *given = index % typed < names ? patterns->names[index % typed] : NULL;
    char *name =
        parameters_default_name(combination, given ? given : patterns->commands[index % typed]);
    return name ? name : parameters_substitute(combination, given);
}

int expand_commands(const struct command_patterns *patterns, size_t capacity,
                    struct comparison *comparison)
{
    size_t typed = length_of(patterns->commands);
    size_t total = typed * parameters_count(patterns->parameters);
    int status = check_counts(patterns, typed, total);
    for (size_t i = 0; status == 0 && i < total; i++) {
        json_t *combination = parameters_combination(patterns->parameters, i / typed);
        char *command = parameters_substitute(combination, patterns->commands[i % typed]);
        if (!command[strspn(command, " \t\n")])
            status = fail(-EINVAL, "command %zu is empty", i + 1);

        struct candidate *candidate = comparison_add(comparison, command, capacity);
        candidate->parameters = combination;
        candidate->name = name_for(patterns, i, combination);
        candidate->input = parameters_substitute(combination, patterns->input);
        candidate->setup = hook_for(patterns->setups, i, combination);
        candidate->prepare = hook_for(patterns->prepares, i, combination);
        candidate->cleanup = hook_for(patterns->cleanups, i, combination);
        free(command);
    }
    return status;
}
