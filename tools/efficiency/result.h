/* The stored result of a replay: one machine's throughput and power at each level of a profile.
 * docs/replay.md has the format. */
#pragma once

#include "output/figures.h"

extern const struct json_format replay_result_format;

/* Loads and throughputs are percentages of the original workload's full load. */
#define MAX_THROUGHPUT_PCT 1e9

/* A figure whose value is NAN is unknown. */
struct result_level {
    double level_pct;      /* the load that was offered */
    double of_maximum_pct; /* the same, against this machine's maximum; NAN unless graduated */
    double throughput_pct; /* the load that was carried; NAN if unknown */
    double power_error_pct;
    bool reached, disturbed;
    struct figure power, efficiency;
};

/* The strings point into the document. */
struct replay_result {
    json_t *document;
    const char *path; /* NULL for the run that has just ended */
    const char *host, *model_name, *method;
    const char *profile_name, *profile_id; /* NULL in a result of Prony 1.0.0, as is the host */
    const char *energy_meter;              /* NULL unless every level has power from this one */
    double cpus, duration_s, max_throughput_pct; /* each may be NAN */

    struct result_level *levels; /* in the order in which they ran; there is at least one */
    size_t level_count;
    const struct result_level *best; /* the most efficient; NULL if none did measurable work */
    struct figure score;             /* work per joule over all levels */
};

/* Whether a regular file starts like a result. It reads nothing from a pipe. */
bool is_replay_result(const char *path);

/* Free the result even after a failure. The second takes over the document. */
int replay_result_load(struct replay_result *result, const char *path);
int replay_result_parse(struct replay_result *result, json_t *document);
void replay_result_free(struct replay_result *result);

static inline bool is_graduated(const struct replay_result *result)
{
    return !isnan(result->max_throughput_pct);
}

/* A level as the user gave it. */
static inline double given_level_pct(const struct result_level *level)
{
    return isnan(level->of_maximum_pct) ? level->level_pct : level->of_maximum_pct;
}

/* NULL for one that is unknown. */
static inline const struct figure *known_figure(const struct figure *figure)
{
    return isnan(figure->value) ? NULL : figure;
}

/* Sets `name`, or NAME_estimate for an estimate, unless the figure is unknown. */
void json_set_figure(json_t *object, const char *name, const struct figure *figure);

/* Sets the score, the best level and each level's efficiency in an object that has the levels. */
void replay_result_add_scores(const struct replay_result *result, json_t *object);
