#include "selftest/selftest.h"

#include "base/array.h"
#include "base/text.h"
#include "util/spelling.h"

#include <string.h>

static void check_power(struct selftest *test)
{
    check_sources(test);
    if (!test->signal)
        check_model(test);
}

static const struct selftest_part {
    const char *name;
    void (*run)(struct selftest *test);
} parts[] = {
    {"clock", check_sources},  {"power", check_power},       {"heat", check_sources},
    {"counts", check_sources}, {"triggers", check_triggers}, {"replay", check_replay},
};

int check_part_names(char *const *names)
{
    for (; *names; names++) {
        struct suggestion suggestion = {.typed = *names, .length = strlen(*names)};
        for (size_t i = 0; i < LENGTH(parts); i++)
            suggestion_consider(&suggestion, parts[i].name);
        if (!suggestion.best || strcmp(suggestion.best, *names) != 0)
            return fail(-EINVAL, "there is no part '%s'%s", *names,
                        format_suggestion(&suggestion, "").text);
    }
    return 0;
}

int run_selftest(struct selftest *test, char *const *names, FILE *stream)
{
    int status = machine_open(&test->machine);
    if (status == 0 && (status = worker_placement_open(&test->placement, &test->machine)) == 0) {
        report_begin(test);
        for (size_t i = 0; i < LENGTH(parts) && !test->signal; i++) {
            test->part = parts[i].name;
            if (matches_globs((const char *const *)names, test->part))
                parts[i].run(test);
        }
        report_end(test, stream);
    }
    worker_placement_close(&test->placement);
    machine_close(&test->machine);
    return status;
}
