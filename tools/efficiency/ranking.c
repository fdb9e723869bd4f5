#include "efficiency/ranking.h"

#include "base/statistics.h"
#include "client/energy.h"
#include "load/profile.h"
#include "util/alloc.h"

#include <stdlib.h>
#include <string.h>

/* How far a level's throughput may be from its target, as a share of it. */
#define LOAD_TOLERANCE 0.03

/* A measured figure is given this range on each side, since that much may be lost to the above. */
#define MEASURED_MARGIN (LOAD_TOLERANCE / 2)

/* A maximum throughput varies by a few percent from one run to the next. */
#define CAPACITY_MARGIN 0.1

/* The loads that are judged from each level to the next. */
enum { LOADS_PER_INTERVAL = 100 };

static int refuse_unversioned(const struct replay_result *result)
{
    return fail(-ENOTSUP,
                "%s cannot be compared: it is from Prony 1.0.0, which recorded neither the profile "
                "nor the work done; replay the profile on that machine again",
                result->path);
}

int check_same_profile(const struct replay_result *result, const char *profile_id,
                       const char *other)
{
    if (!result->profile_id)
        return refuse_unversioned(result);
    if (strcmp(result->profile_id, profile_id) != 0)
        return fail(-EINVAL,
                    "%s and %s are of different profiles (%.16s and %.16s); replay the same "
                    "profile on every machine",
                    result->path, other, result->profile_id, profile_id);
    return 0;
}

int machine_ranking_load(struct machine_ranking *ranking, const char *path)
{
    if (ranking->count == MAX_RESULTS)
        return fail(-E2BIG, "at most %d results can be compared", MAX_RESULTS);
    struct replay_result *first = ranking->results, *added = first + ranking->count++;
    int status = replay_result_load(added, path);
    if (status < 0 || added == first)
        return status;
    return added->profile_id ? check_same_profile(first, added->profile_id, path)
                             : refuse_unversioned(added);
}

double carried_load_pct(const struct result_level *level)
{
    bool is_close =
        fabs(level->throughput_pct - level->level_pct) <= LOAD_TOLERANCE * level->level_pct;
    return is_close ? level->level_pct : level->throughput_pct;
}

static struct estimate with_margin(const struct figure *figure)
{
    return (struct estimate){figure->value,
                             fmin(figure->low, figure->value * (1 - MEASURED_MARGIN)),
                             fmax(figure->high, figure->value * (1 + MEASURED_MARGIN))};
}

/* Interpolated linearly between the levels on either side; NAN outside them. */
static struct estimate power_at(const struct replay_result *result, double load_pct)
{
    const struct result_level *below = NULL, *above = NULL;
    for (size_t i = 0; i < result->level_count; i++) {
        const struct result_level *level = &result->levels[i];
        double at = carried_load_pct(level);
        if (at <= load_pct && (!below || at > carried_load_pct(below)))
            below = level;
        if (at >= load_pct && (!above || at < carried_load_pct(above)))
            above = level;
    }
    if (!below || !above)
        return (struct estimate){NAN, NAN, NAN};
    struct estimate a = with_margin(&below->power), b = with_margin(&above->power);
    double from = carried_load_pct(below), to = carried_load_pct(above);
    double t = to > from ? (load_pct - from) / (to - from) : 0;
    return (struct estimate){a.value + t * (b.value - a.value), a.low + t * (b.low - a.low),
                             a.high + t * (b.high - a.high)};
}

/* Whether this load is clearly more than the machine can carry, and not just more than it was
 * offered. */
static bool is_beyond_capacity(const struct replay_result *result, double load_pct)
{
    const struct result_level *top = result->levels;
    double most_pct = result->max_throughput_pct;
    for (size_t i = 0; i < result->level_count; i++) {
        most_pct = fmax(most_pct, carried_load_pct(&result->levels[i]));
        top = result->levels[i].level_pct > top->level_pct ? &result->levels[i] : top;
    }
    bool was_saturated =
        is_graduated(result) || (!top->reached && carried_load_pct(top) < top->level_pct);
    return was_saturated && load_pct > most_pct * (1 + CAPACITY_MARGIN);
}

/* Whether this range lies wholly below every other that is known. */
static bool is_lowest(const struct estimate *ranges, size_t count, size_t index)
{
    for (size_t i = 0; i < count; i++)
        if (i != index && ranges[i].low <= ranges[index].high)
            return false;
    return !isnan(ranges[index].value);
}

/* False if some machine may be able to carry this load, but its power there is unknown. */
static bool judge_load(const struct machine_ranking *ranking, double load_pct,
                       struct load_range *range)
{
    struct estimate powers[MAX_RESULTS];
    size_t able = 0;
    for (size_t i = 0; i < ranking->count; i++) {
        powers[i] = power_at(&ranking->results[i], load_pct);
        if (!isnan(powers[i].value))
            able++;
        else if (!is_beyond_capacity(&ranking->results[i], load_pct))
            return false;
    }
    *range = (struct load_range){load_pct, load_pct, TOO_CLOSE};
    for (size_t i = 0; i < ranking->count; i++)
        if (is_lowest(powers, ranking->count, i))
            *range = (struct load_range){load_pct, load_pct, able > 1 ? LEAST_POWER : ONLY_ONE, i};
    return able > 0;
}

/* `adjoins`: the load before this one was judged. Returns whether this one was. */
static bool extend_ranges(struct machine_ranking *ranking, double load_pct, bool adjoins)
{
    struct load_range next;
    struct load_range *last = adjoins ? &ranking->ranges[ranking->range_count - 1] : NULL;
    if (!judge_load(ranking, load_pct, &next))
        return false;
    if (last && last->verdict == next.verdict && last->winner == next.winner) {
        last->to_pct = load_pct;
    } else {
        if (last && last->verdict == TOO_CLOSE)
            last->to_pct = load_pct; /* so that a win never starts where the ranges overlap */
        next.from_pct = last ? last->to_pct : load_pct;
        *PUSH(ranking->ranges, ranking->range_count) = next;
    }
    return true;
}

static void find_ranges(struct machine_ranking *ranking)
{
    double loads[MAX_RESULTS * MAX_LEVELS];
    size_t count = 0;
    for (size_t i = 0; i < ranking->count; i++)
        for (size_t level = 0; level < ranking->results[i].level_count; level++)
            loads[count++] = carried_load_pct(&ranking->results[i].levels[level]);
    sort_doubles(loads, count);

    bool adjoins = false;
    for (size_t i = 0; i < count; i++) {
        double width = i + 1 < count ? loads[i + 1] - loads[i] : 0;
        for (int step = 0; step < (width > 0 ? LOADS_PER_INTERVAL : 1); step++)
            adjoins = extend_ranges(ranking, loads[i] + width * step / LOADS_PER_INTERVAL, adjoins);
    }
    if (ranking->range_count == 0)
        json_append_printf(ranking->warnings,
                           "no winner is named, since the results have no load in common");
}

static bool have_same_levels(const struct replay_result *a, const struct replay_result *b)
{
    if (a->level_count != b->level_count || is_graduated(a) != is_graduated(b))
        return false;
    double levels[2][MAX_LEVELS];
    for (size_t i = 0; i < a->level_count; i++) {
        levels[0][i] = given_level_pct(&a->levels[i]);
        levels[1][i] = given_level_pct(&b->levels[i]);
    }
    sort_doubles(levels[0], a->level_count);
    sort_doubles(levels[1], a->level_count);
    for (size_t i = 0; i < a->level_count; i++)
        if (levels[0][i] != levels[1][i])
            return false;
    return true;
}

static void find_best_score(struct machine_ranking *ranking)
{
    struct estimate negated[MAX_RESULTS];
    for (size_t i = 0; i < ranking->count; i++) {
        struct estimate score = with_margin(&ranking->results[i].score);
        negated[i] = (struct estimate){-score.value, -score.high, -score.low};
        if (isnan(score.value) || !have_same_levels(ranking->results, &ranking->results[i])) {
            json_append_printf(ranking->warnings, "the scores are not ranked, since the machines "
                                                  "did not all finish the same levels");
            return;
        }
    }
    for (size_t i = 0; i < ranking->count; i++)
        if (is_lowest(negated, ranking->count, i))
            ranking->best_score = ranking->names[i];
}

/* Warns if not: the power of the packages says nothing against that of a whole platform. */
static bool have_same_meter(struct machine_ranking *ranking)
{
    for (size_t i = 0; i < ranking->count; i++) {
        const char *first = ranking->results->energy_meter, *own = ranking->results[i].energy_meter;
        if (!own)
            json_append_printf(ranking->warnings,
                               "no winner is named, since %s does not have power from one meter at "
                               "every level; replay there with a longer --duration",
                               ranking->names[i]);
        else if (strcmp(first, own) != 0)
            json_append_printf(ranking->warnings,
                               "no winner is named, since the meters cover different things: %s "
                               "on %s, and %s on %s",
                               first, ranking->names[0], own, ranking->names[i]);
        else
            continue;
        return false;
    }
    return true;
}

enum naming { BY_HOST, BY_FILE, BY_PATH };

/* Returns whether the names tell the machines apart. */
static bool try_names(struct machine_ranking *ranking, enum naming naming)
{
    bool are_distinct = true;
    for (size_t i = 0; i < ranking->count; i++) {
        const struct replay_result *result = &ranking->results[i];
        const char *path = result->path ? result->path : "this run";
        const char *name = naming == BY_HOST   ? result->host
                           : naming == BY_FILE ? basename(path)
                                               : path;
        if (naming == BY_HOST && (!name || !*name))
            return false;
        for (size_t j = 0; j < i; j++)
            are_distinct &= strcmp(name, ranking->names[j]) != 0;
        ranking->names[i] = name;
    }
    return are_distinct;
}

static void add_warnings_of(struct machine_ranking *ranking, size_t index)
{
    const struct replay_result *result = &ranking->results[index];
    const char *name = ranking->names[index];
    const json_t *warnings = json_object_get(result->document, "warnings");
    if (!result->profile_id)
        json_append_printf(ranking->warnings,
                           "this result is from Prony 1.0.0, which did not measure throughput: a "
                           "level that was reached is taken to have carried its whole load");
    if (strcmp(result->method, ranking->results->method) != 0)
        json_append_printf(ranking->warnings, "%s ran another mix than %s: --method %s, not %s",
                           name, ranking->names[0], result->method, ranking->results->method);
    for (size_t i = 0; i < json_array_size(warnings); i++)
        json_append_printf(ranking->warnings, "%s%s%s", ranking->count > 1 ? name : "",
                           ranking->count > 1 ? ": " : "",
                           json_string_value(json_array_get(warnings, i)));
}

void machine_ranking_finish(struct machine_ranking *ranking)
{
    ranking->warnings = must(json_array());
    if (!try_names(ranking, BY_HOST) && !try_names(ranking, BY_FILE))
        try_names(ranking, BY_PATH);
    if (ranking->count > 1 && have_same_meter(ranking)) {
        find_ranges(ranking);
        find_best_score(ranking);
    }
    for (size_t i = 0; i < ranking->count; i++)
        add_warnings_of(ranking, i);
}

void machine_ranking_free(struct machine_ranking *ranking)
{
    for (size_t i = 0; i < ranking->count; i++)
        replay_result_free(&ranking->results[i]);
    free(ranking->ranges);
    json_decref(ranking->warnings);
}
