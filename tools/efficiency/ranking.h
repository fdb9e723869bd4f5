/* Ranks machines by their results for one profile: which does the same work with less energy. */
#pragma once

#include "efficiency/result.h"

enum { MAX_RESULTS = 8 };

struct load_range {
    double from_pct, to_pct;
    enum range_verdict { TOO_CLOSE, LEAST_POWER, ONLY_ONE } verdict;
    size_t winner; /* an index of the results; 0 where it is too close to tell */
};

/* Start it zeroed. */
struct machine_ranking {
    struct replay_result results[MAX_RESULTS];
    size_t count;

    /* Filled by machine_ranking_finish(). */
    const char *names[MAX_RESULTS];
    struct load_range *ranges; /* ascending, with gaps where no load can be judged */
    size_t range_count;
    const char *best_score; /* the name of the machine that clearly has it, or NULL */
    json_t *warnings;
};

/* Adds a stored result. Refuses one whose profile is not known to be that of the others. */
int machine_ranking_load(struct machine_ranking *ranking, const char *path);

/* Fails unless the result is known to be of this profile. `other` names the profile's source. */
int check_same_profile(const struct replay_result *result, const char *profile_id,
                       const char *other);

void machine_ranking_finish(struct machine_ranking *ranking);
void machine_ranking_free(struct machine_ranking *ranking);

/* Where a level lies on the axis of load: at its target if it came close, so that equal levels of
 * two machines meet, and otherwise at its throughput. */
double carried_load_pct(const struct result_level *level);
