/* reanalyse BASELINE REPORT [INDEX]: analyses stored runs again, as prony compare --by adjusted
 * does.
 *
 * With an index, that command of the report is held against the first of the baseline. With none,
 * the report's commands are compared with each other, and the baseline is ignored. */
#include "base/number.h"
#include "compare/report.h"
#include "compare/significance.h"
#include "output/notice.h"

#include <stdlib.h>

enum { TOLERANCE_PCT = 5 };

int main(int argc, char **argv)
{
    struct comparison baseline = {0}, now = {.by = METRIC_ADJUSTED, .tolerance_pct = TOLERANCE_PCT};
    uint64_t index = 0;
    if (argc < 3 || (argv[3] && !parse_u64(argv[3], &index)))
        return EXIT_FAILURE;
    if (comparison_load(argv[1], &baseline) < 0 || comparison_load(argv[2], &now) < 0 ||
        index >= now.count) {
        notice("%s", error_text());
        return EXIT_FAILURE;
    }

    if (argv[3]) {
        now.baseline = &baseline;
        now.candidates += index;
        now.count = baseline.count = 1;
        comparison_test_baseline(&now);
    } else {
        comparison_conclude(&now, &(struct alpha_budget){0});
    }
    json_print(stdout, comparison_to_json(&now));
    return EXIT_SUCCESS;
}
