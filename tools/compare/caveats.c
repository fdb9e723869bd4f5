#include "compare/caveats.h"

#include "compare/verdict.h"
#include "output/json_file.h"
#include "util/alloc.h"

#include <stdlib.h>

#define CLOCK_EXPLAINS_ALL 0.8

static void add_clock(json_t *list, size_t index, const struct contrast *contrast,
                      const char *other)
{
    if (contrast->clock_share < CLOCK_WORTH_TELLING)
        return;
    double clock = contrast->ratios[ASPECT_CLOCK].value;
    char *part = contrast->clock_share >= CLOCK_EXPLAINS_ALL
                     ? must(strdup(""))
                     : text_new("about %.0f%% of ", 100 * contrast->clock_share);
    json_append_text(
        list,
        text_new("#%zu ran at a %.1f%% %s clock than %s, which explains %sthe gap in time; "
                 "--by cycles compares the work alone",
                 index + 1, 100 * fabs(clock - 1), clock < 1 ? "lower" : "higher", other, part));
    free(part);
}

static void add_disturbances(json_t *list, size_t index, const struct contender *contender)
{
    for (enum disturbance kind = 0; kind < DISTURBANCES; kind++)
        if (contender->warnings[kind].runs)
            json_append_text(list, text_new("#%zu: in %zu of %zu runs, %s", index + 1,
                                            contender->warnings[kind].runs, contender->runs,
                                            contender->warnings[kind].first));
}

static void add_changes(json_t *list, const struct comparison *now, const struct comparison *then)
{
    if (strcmp(now->processor, then->processor) != 0 || now->cpus != then->cpus)
        json_append_text(
            list, text_new("the baseline is from another kind of machine: %zu CPUs, %s", then->cpus,
                           *then->processor ? then->processor : "of an unknown model"));
    if (now->shell && !then->shell)
        json_append_text(
            list, text_new("these times include a shell's start, and the baseline's do not"));
}

json_t *caveats_of(const struct comparison *comparison)
{
    json_t *list = must(json_array());
    char *leader = text_new("#%zu", comparison->leader + 1);
    for (size_t i = 0; i < comparison->count; i++) {
        add_clock(list, i, &comparison->contenders[i].to_leader, leader);
        add_clock(list, i, &comparison->contenders[i].to_baseline, "the baseline");
    }
    free(leader);
    if (comparison->baseline)
        add_changes(list, comparison, comparison->baseline);
    for (size_t i = 0; i < comparison->count; i++)
        add_disturbances(list, i, &comparison->contenders[i]);
    return list;
}
