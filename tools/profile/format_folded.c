/* Folded stacks: a line for each stack, with its functions from the outermost and its weight in
 * millionths. */
#include "base/utf8.h"
#include "profile/formats.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

static void write_stack(FILE *stream, const struct call_tree *calls, uint32_t node)
{
    if (calls->nodes[node].parent != NONE) {
        write_stack(stream, calls, calls->nodes[node].parent);
        fputc_unlocked(';', stream);
    }
    char *name = utf8_sanitize(must(strdup(calls->functions[function_at(calls, node)].name)));
    for (const char *c = name; *c; c++)
        fputc_unlocked(*c == ';' ? ':' : *c, stream);
    free(name);
}

int profile_write_folded(FILE *stream, const struct profile *profile)
{
    const struct call_tree *calls = &profile->calls;
    double *weights = must(calloc(calls->node_count + 1, sizeof *weights));
    for (uint32_t node = 0; node < calls->node_count; node++)
        weights[calls->nodes[node].canonical] += node_weight(profile, node, profile->weight);

    for (uint32_t node = 0; node < calls->node_count; node++) {
        long long millionths = llround(weights[node] * 1e6);
        if (millionths > 0) {
            write_stack(stream, calls, node);
            fprintf(stream, " %lld\n", millionths);
        }
    }
    /* The format has no comments, but a stack of no weight is not drawn. */
    if (profile->ending.exit_code)
        fprintf(stream, "[" FAILURE_FORMAT "] 0\n", profile->ending.exit_code);
    free(weights);
    return 0;
}
