/* One run of one trigger, and its report. */
#pragma once

#include "output/json.h"
#include "prony/load.h"

struct firing {
    const struct prony_trigger *trigger;
    struct prony_trigger_setup setup; /* as the workers took it */
    struct prony_load_result result;
    json_t *cpus; /* of each worker */
    int signal;   /* that stopped it, or 0 */
};

int fire_trigger(size_t event, uint64_t count, const struct prony_load_options *options,
                 struct firing *firing);
void firing_free(struct firing *firing);

json_t *firing_to_json(const struct firing *firing);
void firing_print(FILE *stream, const struct firing *firing);
