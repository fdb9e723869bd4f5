#include "throttle/choices.h"

#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The kernel books CPU time by ticks, so a shorter sample says nothing. */
#define LEAST_WATCHED_S 0.02
#define LEAST_SPIN_S    0.5 /* before it is worth a warning */

static struct choice choice_of(const struct roster_row *row)
{
    struct choice choice = {.whereabouts = row->whereabouts,
                            .decision = row->decision % DECISIONS,
                            .most = row->most,
                            .team = row->team};
    choice.whereabouts.path[ROSTER_PATH_SIZE - 1] = '\0';
    choice.whereabouts.function[ROSTER_NAME_SIZE - 1] = '\0';
    for (size_t i = 0; i < TALLIES; i++)
        choice.tallies[i] = (double)row->tallies[i];
    return choice;
}

static int by_place(const void *left, const void *right)
{
    const struct whereabouts *a = &((const struct choice *)left)->whereabouts;
    const struct whereabouts *b = &((const struct choice *)right)->whereabouts;
    int order = strcmp(a->path, b->path);
    return order ? order : (a->offset > b->offset) - (a->offset < b->offset);
}

static int longest_first(const void *left, const void *right)
{
    double a = choice_seconds(left, TALLY_NS), b = choice_seconds(right, TALLY_NS);
    return (a < b) - (a > b);
}

static int by_place_and_time(const void *left, const void *right)
{
    int order = by_place(left, right);
    return order ? order : longest_first(left, right);
}

static void merge_processes(struct choices *choices)
{
    size_t kept = 0;
    qsort(choices->items, choices->count, sizeof *choices->items, by_place_and_time);
    for (size_t i = 1; i < choices->count; i++) {
        struct choice *into = &choices->items[kept], *next = &choices->items[i];
        if (by_place(into, next) != 0) {
            choices->items[++kept] = *next;
            continue;
        }
        into->decision = next->decision > into->decision ? next->decision : into->decision;
        for (size_t k = 0; k < TALLIES; k++)
            into->tallies[k] += next->tallies[k];
    }
    choices->count = kept + 1;
}

/* NAN where too little was watched. */
static double busy_cpus(const struct choice *choice, enum tally_kind time, enum tally_kind cpu_time)
{
    double watched_s = choice_seconds(choice, time);
    return watched_s >= LEAST_WATCHED_S ? choice_seconds(choice, cpu_time) / watched_s : NAN;
}

/* A thread that is left out saves its CPU only if it was busy before, and sleeps now. So the saving
 * is the CPUs that were seen to fall idle, less the whole team's cost for the time that was added.
 */
static void estimate_saving(struct choice *choice)
{
    double cut_s = choice_seconds(choice, TALLY_CUT_NS);
    double full = busy_cpus(choice, TALLY_WATCHED_FULL_NS, TALLY_WATCHED_FULL_CPU_NS);
    double cut = busy_cpus(choice, TALLY_WATCHED_CUT_NS, TALLY_WATCHED_CUT_CPU_NS);
    full = isnan(full) ? choice->most : full;

    double parked_s = choice_seconds(choice, TALLY_PARKED_NS);
    double freed_s = isnan(cut) ? 0 : fmin(fmax((full - cut) * cut_s, 0), parked_s);
    double added_s = choice_seconds(choice, TALLY_ADDED_NS);
    choice->saved_cpu_s = freed_s - added_s * fmin(full, choice->most);
    choice->spares_spun = choice->decision == DECISION_THROTTLED && cut_s >= LEAST_SPIN_S &&
                          (choice->most - cut) * cut_s < parked_s / 4;
}

struct choices choices_read(const struct roster *roster)
{
    struct choices choices = {0};
    size_t claimed = roster->claimed;
    for (size_t i = 0; i < claimed && i < ROSTER_ROWS; i++)
        if (roster->rows[i].tallies[TALLY_CALLS] > 0)
            *PUSH(choices.items, choices.count) = choice_of(&roster->rows[i]);
    if (choices.count == 0)
        return choices;

    merge_processes(&choices);
    qsort(choices.items, choices.count, sizeof *choices.items, longest_first);
    for (size_t i = 0; i < choices.count; i++)
        estimate_saving(&choices.items[i]);
    return choices;
}

void choices_free(struct choices *choices)
{
    for (size_t i = 0; i < choices->count; i++) {
        free(choices->items[i].function);
        free(choices->items[i].file);
    }
    free(choices->items);
    *choices = (struct choices){0};
}

char *choice_name(const struct choice *choice)
{
    const struct whereabouts *at = &choice->whereabouts;
    char *place = choice->file ? text_new("%s:%u", basename(choice->file), choice->line)
                               : text_new("%s+%#jx", basename(at->path), (uintmax_t)at->offset);
    if (!choice->function)
        return place;
    char *name = text_new("%s (%s)", choice->function, place);
    free(place);
    return name;
}
