/* A node's GPU energy. Its ranks may each see every GPU, or only their own under the same number,
 * so a GPU is identified by its meter's note. */
#include "job/job.h"

#include "base/array.h"
#include "base/text.h"
#include "util/alloc.h"

#include <stdlib.h>

/* One GPU, over one rank's run. */
struct gpu_run {
    const struct figure *energy;
    struct energy_point ends[2];
};

static int compare_gpus(const void *a, const void *b)
{
    return strcmp(((const struct gpu_run *)a)->energy->record.note,
                  ((const struct gpu_run *)b)->energy->record.note);
}

static struct gpu_run *list_runs(const struct job_node *node, size_t *count)
{
    struct gpu_run *runs = NULL;
    for (const struct rank *rank = node->ranks; rank < node->ranks + node->rank_count; rank++) {
        double start_s = rank->end_s - figures_value(&rank->figures, "cmd.wall_s");
        for (size_t i = 0; start_s < rank->end_s && i < rank->figures.count; i++) {
            const struct figure *energy = &rank->figures.items[i];
            if (starts_with(energy->record.name, "gpu"))
                *PUSH(runs, *count) =
                    (struct gpu_run){energy, {{start_s, 0}, {rank->end_s, energy->value}}};
        }
    }
    return runs;
}

/* Counts once the time in which several ranks ran. */
static double joules_of_gpu(struct gpu_run *runs, size_t count)
{
    struct energy_series *series = must(calloc(count, sizeof *series));
    const struct energy_series **all_series = must(calloc(count, sizeof *all_series));
    for (size_t i = 0; i < count; i++) {
        series[i] = (struct energy_series){runs[i].ends, LENGTH(runs[i].ends)};
        all_series[i] = &series[i];
    }
    double joules = energy_series_union(all_series, count).joules;
    free(all_series);
    free(series);
    return joules;
}

void job_node_add_gpus(struct job_node *node)
{
    size_t count = 0;
    struct gpu_run *runs = list_runs(node, &count);
    if (count == 0)
        return;
    qsort(runs, count, sizeof *runs, compare_gpus);
    double joules = 0;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && compare_gpus(&runs[first], &runs[end]) == 0)
            end++;
        joules += joules_of_gpu(&runs[first], end - first);
    }
    const char *source = runs->energy->record.source;
    figures_add_own(&node->figures, SYSTEM_SCOPE, meter_quantity(GPU_TOTAL_ENERGY), source, joules);
    figures_add_own(&node->figures, SYSTEM_SCOPE, meter_quantity(GPU_TOTAL_POWER), source,
                    joules / figures_value(&node->figures, "cmd.wall_s"));
    free(runs);
}
