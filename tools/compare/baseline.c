#include "compare/baseline.h"

#include "base/error.h"
#include "compare/significance.h"

int baseline_check_commands(const struct comparison *comparison, const char *path)
{
    for (size_t i = 0; i < comparison->count; i++) {
        const struct candidate *now = &comparison->candidates[i];
        const struct candidate *then = baseline_candidate(comparison, now);
        if (!then)
            return fail(-ENOENT, "%s has no runs of '%.150s'; its first command is '%.150s'", path,
                        now->command, comparison->baseline->candidates[0].command);
        if (!*then->series[comparison->by].record.name)
            return fail(-ENODATA, "%s does not tell the %s", path,
                        compare_metrics[comparison->by].words);
    }
    return 0;
}

int baseline_check_result(const struct comparison *comparison, const char *path)
{
    for (size_t i = 0; i < comparison->count; i++)
        if (isnan(comparison->candidates[i].to_baseline.ratios[comparison->by].low))
            return fail(-ENODATA,
                        "cannot compare the %s with %s: it was measured another way there, or too "
                        "many runs read 0",
                        compare_metrics[comparison->by].words, path);
    return 0;
}
