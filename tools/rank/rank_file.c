#include "rank/rank_file.h"

#include "base/text.h"
#include "output/figures.h"
#include "output/json.h"
#include "util/alloc.h"

#include <stdlib.h>

static const struct json_format format = {"prony-rank", 1, "a rank's file"};

static json_t *series_to_json(const struct rank *rank)
{
    json_t *times = must(json_array()), *joules = must(json_array());
    for (size_t i = 0; i < rank->series.count; i++) {
        json_array_append_new(times, json_quantity(rank->series.points[i].time_s));
        json_array_append_new(joules, json_quantity(rank->series.points[i].joules));
    }
    return must(json_pack("{s:s, s:o, s:o}", "meter", energy_meters[rank->energy_kind].energy,
                          "time_s", times, "energy_j", joules));
}

int rank_save(const char *path, const struct rank *rank, const struct run_report *report)
{
    json_t *document = json_document(&format);
    json_object_update_new(
        document,
        must(json_pack("{s:o, s:i, s:i, s:o, s:o, s:o, s:o, s:b}", "job",
                       json_text(rank->launch.job), "rank", (int)rank->launch.rank, "ranks",
                       (int)rank->launch.ranks, "node", json_text(rank->node), "node_list",
                       json_text(rank->node_list), "boot_id", json_text(rank->boot_id), "command",
                       json_text(rank->command), "finished", report != NULL)));
    if (report) {
        json_object_set_new(document, "end_s", json_quantity(rank->end_s));
        json_object_set_new(document, "throttled", json_boolean(rank->throttled));
        json_object_update_new(document, run_report_to_json(report));
        if (rank->series.count >= 2 &&
            figures_find(&report->figures, energy_meters[rank->energy_kind].energy))
            json_object_set_new(document, "trail", series_to_json(rank));
    }
    int status = json_save(path, document);
    json_decref(document);
    return status;
}

static int read_series(const json_t *object, const json_t *meters, struct rank *rank)
{
    const json_t *meter, *times, *joules;
    if (!(meter = json_member(object, "trail", "meter", KIND_TEXT)) ||
        !(times = json_member(object, "trail", "time_s", KIND_LIST)) ||
        !(joules = json_member(object, "trail", "energy_j", KIND_LIST)))
        return -EBADMSG;
    while (strcmp(energy_meters[rank->energy_kind].energy, json_string_value(meter)) != 0)
        if (++rank->energy_kind == ENERGY_KINDS)
            return fail(-EBADMSG, "\"trail.meter\" is not a meter of a node's energy");

    size_t count = json_array_size(times);
    if (count < 2 || count > MAX_ENERGY_POINTS || json_array_size(joules) != count)
        return fail(-EBADMSG,
                    "\"trail.time_s\" and \"trail.energy_j\" must have the same 2 to %d "
                    "values",
                    MAX_ENERGY_POINTS);
    struct energy_point last = {-1, 0};
    for (size_t i = 0; i < count; i++) {
        const json_t *time = json_array_get(times, i), *energy = json_array_get(joules, i);
        struct energy_point point = {json_number_value(time), json_number_value(energy)};
        if (!json_is_number(time) || point.time_s <= last.time_s)
            return fail(-EBADMSG, "\"trail.time_s[%zu]\" must be a number, and rise", i);
        if (!json_is_number(energy) || point.joules < last.joules)
            return fail(-EBADMSG, "\"trail.energy_j[%zu]\" must be a number, and not fall", i);
        *PUSH(rank->series.points, rank->series.count) = last = point;
    }
    return figure_from_json(meters, "meters", json_string_value(meter),
                            PUSH(rank->figures.items, rank->figures.count));
}

/* A note identifies its GPU. */
static int read_gpus(json_t *meters, struct rank *rank)
{
    const char *name;
    const json_t *reading;
    json_object_foreach (meters, name, reading) {
        if (!starts_with(name, "gpu") || !ends_with(name, ".energy_j"))
            continue;
        struct figure *figure = PUSH(rank->figures.items, rank->figures.count);
        const char *note = json_string_value(json_object_get(reading, "note"));
        if (figure_from_json(meters, "meters", name, figure) < 0)
            return -EBADMSG;
        text_copy(figure->record.note, sizeof figure->record.note, note ? note : name);
    }
    return 0;
}

static int read_results(const json_t *document, struct rank *rank)
{
    static const char *const wanted[] = {"cmd.wall_s",
                                         "cmd.cpu_s",
                                         "cmd.energy_estimate_j",
                                         "cmd.wall_energy_estimate_j",
                                         "cmd.peak_rss_bytes",
                                         "system.busy_s",
                                         "system.clock_mhz",
                                         "system.temp_c"};
    json_t *end, *exit_code, *throttled, *warnings, *meters;
    if (!(end = json_member(document, "", "end_s", KIND_NUMBER)) ||
        !(exit_code = json_member(document, "", "exit_code", KIND_COUNT)) ||
        !(throttled = json_member(document, "", "throttled", KIND_FLAG)) ||
        !(warnings = json_member(document, "", "warnings", KIND_LIST)) ||
        !(meters = json_member(document, "", "meters", KIND_OBJECT)) ||
        !json_member(meters, "meters", "cmd.wall_s", KIND_OBJECT))
        return -EBADMSG;
    rank->end_s = json_number_value(end);
    rank->exit_code = (int)json_number_value(exit_code);
    rank->throttled = json_is_true(throttled);
    rank->warnings = json_incref(warnings);
    for (size_t i = 0; i < json_array_size(warnings); i++)
        if (!json_is_string(json_array_get(warnings, i)))
            return fail(-EBADMSG, "\"warnings[%zu]\" must be a string", i);

    for (size_t i = 0; i < LENGTH(wanted); i++)
        if (json_object_get(meters, wanted[i]) &&
            figure_from_json(meters, "meters", wanted[i],
                             PUSH(rank->figures.items, rank->figures.count)) < 0)
            return -EBADMSG;
    if (read_gpus(meters, rank) < 0)
        return -EBADMSG;
    const json_t *series = json_object_get(document, "trail");
    return series ? read_series(series, meters, rank) : 0;
}

static int read_rank(const json_t *document, struct rank *rank)
{
    const json_t *job, *number, *ranks, *node, *node_list, *boot_id, *command, *finished;
    if (!(job = json_member(document, "", "job", KIND_TEXT)) ||
        !(number = json_member(document, "", "rank", KIND_COUNT)) ||
        !(ranks = json_member(document, "", "ranks", KIND_COUNT)) ||
        !(node = json_member(document, "", "node", KIND_TEXT)) ||
        !(node_list = json_member(document, "", "node_list", KIND_TEXT)) ||
        !(boot_id = json_member(document, "", "boot_id", KIND_TEXT)) ||
        !(command = json_member(document, "", "command", KIND_TEXT)) ||
        !(finished = json_member(document, "", "finished", KIND_FLAG)))
        return -EBADMSG;

    struct launch *launch = &rank->launch;
    launch->rank = (size_t)json_number_value(number);
    launch->ranks = (size_t)json_number_value(ranks);
    if (launch->ranks > MAX_RANKS || launch->rank >= (launch->ranks ? launch->ranks : MAX_RANKS))
        return fail(-EBADMSG, "\"rank\" must be below \"ranks\", and that at most %d", MAX_RANKS);
    text_copy(launch->job, sizeof launch->job, json_string_value(job));
    text_copy(rank->node, sizeof rank->node, json_string_value(node));
    text_copy(rank->boot_id, sizeof rank->boot_id, json_string_value(boot_id));
    rank->command = must(strdup(json_string_value(command)));
    rank->node_list = must(strdup(json_string_value(node_list)));
    rank->finished = json_is_true(finished);
    return rank->finished ? read_results(document, rank) : 0;
}

int rank_load(const char *path, struct rank *rank)
{
    json_t *document;
    *rank = (struct rank){0};
    int status = json_load(path, &format, &document);
    if (status == 0 && (status = read_rank(document, rank)) < 0)
        error_set("%s: %s", path, error_text());
    if (status == 0 && json_object_get(document, "regions"))
        rank->regions = json_incref(document);
    json_decref(document);
    return status;
}

void rank_free(struct rank *rank)
{
    free(rank->command);
    free(rank->node_list);
    energy_series_free(&rank->series);
    figures_free(&rank->figures);
    json_decref(rank->warnings);
    json_decref(rank->regions);
    *rank = (struct rank){0};
}

bool same_job(const struct launch *one, const struct launch *other)
{
    return strcmp(one->job, other->job) == 0 && one->ranks == other->ranks;
}

char *job_title(const struct launch *launch)
{
    char size[32] = "";
    if (launch->ranks)
        text_format(size, sizeof size, " of %zu rank%s", launch->ranks,
                    launch->ranks == 1 ? "" : "s");
    return text_new("%s%s%s", *launch->job ? "job " : "a job", launch->job, size);
}
