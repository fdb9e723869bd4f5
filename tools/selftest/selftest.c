#include "selftest/selftest.h"

#include "base/array.h"
#include "base/text.h"
#include "util/spelling.h"

#include <string.h>

static const struct selftest_part {
    const char *name;
    void (*run)(struct selftest *test, const struct selftest_host *host);
} parts[] = {
    {"clock", check_sources},  {"power", check_sources},     {"heat", check_sources},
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
    struct selftest_host host = {0};
    int status = machine_open(&host.machine);
    if (status < 0)
        return status;

    if ((status = worker_placement_open(&host.placement, &host.machine)) == 0) {
        const char *name = machine_name(&host.machine);
        report_begin(test, name ? name : "this machine");
        for (size_t i = 0; i < LENGTH(parts) && !test->signal; i++) {
            test->part = parts[i].name;
            if (matches_globs((const char *const *)names, test->part))
                parts[i].run(test, &host);
        }
        report_end(test, name, stream);
    }
    worker_placement_close(&host.placement);
    machine_close(&host.machine);
    return status;
}
