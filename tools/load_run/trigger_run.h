/* One run of one trigger, and its report. */
#pragma once

#include "load/worker_pool.h"
#include "output/json.h"
#include "prony/load.h"

struct trigger_run {
    const struct prony_trigger *trigger;
    struct prony_trigger_setup setup; /* with the defaults filled in */
    struct prony_load_result result;
    size_t workers;
    unsigned cpus[MAX_WORKERS];
    int signal; /* that stopped it, or 0 */
};

int trigger_run_execute(size_t event, uint64_t count, const struct prony_load_options *options,
                        struct trigger_run *run);

json_t *trigger_run_to_json(const struct trigger_run *run);
void trigger_run_print(FILE *stream, const struct trigger_run *run);
