#include "efficiency/result.h"

#include "base/text.h"
#include "base/text_file.h"
#include "load/profile.h"
#include "util/alloc.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define MIN_POWER_W    1e-9
#define MAX_DURATION_S 1e9

/* Work is counted in milliseconds of the original at full load. */
#define WORK_PER_S_AT_1_PCT 10

const struct json_format replay_result_format = {"prony-replay", 1, "a replay's result"};

bool is_replay_result(const char *path)
{
    char head[4096], text[TEXT_MAX_GROWTH * sizeof head + 1];
    struct stat status;
    int fd =
        stat(path, &status) == 0 && S_ISREG(status.st_mode) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return false;
    ssize_t length = read(fd, head, sizeof head);
    close(fd);
    size_t size = (size_t)length;
    if (length <= 0 || (length = text_decode(&(struct text_decoder){path}, head, &size, text)) < 0)
        return false;
    text[length] = '\0';
    return *text_trim(text) == '{' &&
           (strstr(text, replay_result_format.name) || strstr(text, "\"levels\""));
}

static bool read_text(const json_t *object, const char *where, const char *key, const char **text)
{
    return (*text = json_string_value(json_member(object, where, key, KIND_TEXT))) != NULL;
}

static bool read_flag(const json_t *object, const char *where, const char *key, bool *flag)
{
    const json_t *member = json_member(object, where, key, KIND_FLAG);
    *flag = json_is_true(member);
    return member != NULL;
}

static bool read_number(const json_t *object, const char *where, const char *key, double max,
                        double *number)
{
    const json_t *member = json_member(object, where, key, KIND_NUMBER);
    *number = json_number_value(member);
    if (member && (*number < 0 || *number > max)) {
        error_set("\"%s%s%s\" must be from 0 to %g", where, *where ? "." : "", key, max);
        return false;
    }
    return member != NULL;
}

/* Null gives NAN. */
static bool read_optional(const json_t *object, const char *key, double max, double *number)
{
    *number = NAN;
    return json_is_null(json_object_get(object, key)) || read_number(object, "", key, max, number);
}

static bool read_power(const json_t *level, const char *where, struct figure *power)
{
    static const char *const names[] = {"power_w", "power_estimate_w", "wall_power_estimate_w"};
    const json_t *meters = json_member(level, where, "meters", KIND_OBJECT);
    char field[64];
    text_format(field, sizeof field, "%s.meters", where);
    for (size_t i = 0; i < LENGTH(names); i++) {
        if (!json_object_get(meters, names[i]))
            continue;
        if (figure_from_json(meters, field, names[i], power) < 0)
            return false;
        bool is_exact = isnan(power->low) && power->record.quality != PRONY_ESTIMATED;
        double low = is_exact ? power->value : power->low,
               high = is_exact ? power->value : power->high;
        if (low >= MIN_POWER_W && low <= power->value && power->value <= high &&
            high <= MAX_POWER_W)
            return true;
        error_set("\"%s.%s\" must be above 0 and at most %g, and an estimate must lie between its "
                  "\"low\" and \"high\"",
                  field, names[i], MAX_POWER_W);
        return false;
    }
    return meters != NULL;
}

static bool read_level(struct replay_result *result, size_t index, const json_t *object)
{
    struct result_level *level = &result->levels[index];
    char where[32];
    text_format(where, sizeof where, "levels[%zu]", index);
    const json_t *error = json_object_get(object, "power_error_pct");
    *level = (struct result_level){
        .of_maximum_pct = NAN,
        .power_error_pct = json_is_number(error) ? json_number_value(error) : NAN,
        .power.value = NAN,
    };
    if (!read_number(object, where, "level_pct",
                     is_graduated(result) ? MAX_THROUGHPUT_PCT : MAX_LEVEL_PCT,
                     &level->level_pct) ||
        !read_flag(object, where, "reached", &level->reached) ||
        !read_power(object, where, &level->power))
        return false;
    if (!result->profile_id) {
        level->throughput_pct = level->reached ? level->level_pct : NAN;
        return true;
    }

    const char *meter;
    if (!read_number(object, where, "throughput_pct", MAX_THROUGHPUT_PCT, &level->throughput_pct) ||
        !read_flag(object, where, "disturbed", &level->disturbed) ||
        !read_text(object, where, "energy_meter", &meter))
        return false;
    bool agrees = index == 0 || (result->energy_meter && strcmp(meter, result->energy_meter) == 0);
    result->energy_meter = agrees && known_figure(&level->power) ? meter : NULL;
    return !is_graduated(result) ||
           read_number(object, where, "of_maximum_pct", 100, &level->of_maximum_pct);
}

/* Prony 1.0.0 wrote no format, and none of what read_identity() reads. */
static bool is_unversioned(const json_t *document)
{
    return !json_object_get(document, "format") && json_object_get(document, "work_of") &&
           !json_object_get(document, "profile");
}

static bool read_identity(struct replay_result *result, const json_t *document)
{
    const json_t *machine, *profile;
    return (machine = json_member(document, "", "machine", KIND_OBJECT)) &&
           read_text(machine, "machine", "host", &result->host) &&
           read_number(machine, "machine", "cpus", INT32_MAX, &result->cpus) &&
           (profile = json_member(document, "", "profile", KIND_OBJECT)) &&
           read_text(profile, "profile", "name", &result->profile_name) &&
           read_text(profile, "profile", "id", &result->profile_id) &&
           read_optional(document, "duration_s", MAX_DURATION_S, &result->duration_s) &&
           read_optional(document, "max_throughput_pct", MAX_THROUGHPUT_PCT,
                         &result->max_throughput_pct);
}

static struct figure work_per_joule(double throughput_pct, const struct figure *power)
{
    double work_per_s = WORK_PER_S_AT_1_PCT * throughput_pct;
    struct figure figure = {power->record, work_per_s / power->value, work_per_s / power->high,
                            work_per_s / power->low, NAN};
    text_copy(figure.record.unit, sizeof figure.record.unit, "ms/J");
    return figure;
}

/* As in SPECpower, the score is the sum of the throughputs over the sum of the powers. */
static void compute_scores(struct replay_result *result, bool is_complete)
{
    struct figure power = {result->levels->power.record};
    double throughput_pct = 0;
    for (struct result_level *level = result->levels; level < result->levels + result->level_count;
         level++) {
        level->efficiency = work_per_joule(level->throughput_pct, &level->power);
        if (level->efficiency.value > (result->best ? result->best->efficiency.value : 0))
            result->best = level;
        throughput_pct += level->throughput_pct;
        power.value += level->power.value;
        power.low += level->power.low;
        power.high += level->power.high;
    }
    bool has_one_meter = result->energy_meter || !result->profile_id;
    result->score =
        work_per_joule(is_complete && has_one_meter && result->best ? throughput_pct : NAN, &power);
}

int replay_result_parse(struct replay_result *result, json_t *document)
{
    *result = (struct replay_result){
        .document = document, .cpus = NAN, .duration_s = NAN, .max_throughput_pct = NAN};
    const json_t *levels, *warnings;
    bool is_stopped;
    if ((!is_unversioned(document) && !read_identity(result, document)) ||
        !read_text(document, "", "model_name", &result->model_name) ||
        !read_text(document, "", "method", &result->method) ||
        !read_flag(document, "", "stopped", &is_stopped) ||
        !(warnings = json_member(document, "", "warnings", KIND_LIST)) ||
        !(levels = json_member(document, "", "levels", KIND_LIST)))
        return -EBADMSG;
    for (size_t i = 0; i < json_array_size(warnings); i++)
        if (!json_is_string(json_array_get(warnings, i)))
            return fail(-EBADMSG, "\"warnings[%zu]\" must be a string", i);

    result->level_count = json_array_size(levels);
    if (result->level_count == 0 || result->level_count > MAX_LEVELS)
        return fail(-EBADMSG, "\"levels\" must have 1 to %d entries", MAX_LEVELS);
    result->levels = must(calloc(result->level_count, sizeof *result->levels));
    for (size_t i = 0; i < result->level_count; i++)
        if (!read_level(result, i, json_array_get(levels, i)))
            return -EBADMSG;
    compute_scores(result, !is_stopped);
    return 0;
}

int replay_result_load(struct replay_result *result, const char *path)
{
    *result = (struct replay_result){0};
    int status = json_read(path, &result->document);
    if (status == 0 && !is_unversioned(result->document))
        status = json_check_format(path, &replay_result_format, result->document);
    if (status == 0 && (status = replay_result_parse(result, result->document)) < 0)
        error_set("%s: %s", path, error_text());
    result->path = path;
    return status;
}

void replay_result_free(struct replay_result *result)
{
    json_decref(result->document);
    free(result->levels);
    *result = (struct replay_result){0};
}

void json_set_figure(json_t *object, const char *name, const struct figure *figure)
{
    char key[METER_NAME_SIZE];
    text_format(key, sizeof key, "%s%s", name,
                figure->record.quality == PRONY_ESTIMATED ? "_estimate" : "");
    if (known_figure(figure))
        json_object_set_new(object, key, figure_to_json(figure));
}

void replay_result_add_scores(const struct replay_result *result, json_t *object)
{
    json_set_figure(object, "score", &result->score);
    json_object_set_new(object, "best_level",
                        result->best ? json_integer(result->best - result->levels) : json_null());
    for (size_t i = 0; i < result->level_count; i++)
        json_set_figure(json_array_get(json_object_get(object, "levels"), i), "efficiency",
                        &result->levels[i].efficiency);
}
