/* Explains why a meter is missing. */
#include "base/text.h"
#include "sampler/sampler.h"
#include "source/board/daemon.h"

#include <fnmatch.h>

static bool supplies(const struct source *source, const char *name)
{
    char globs[512];
    text_copy(globs, sizeof globs, source->supplies ? source->supplies : "");
    for (char *rest = globs, *glob; (glob = strsep(&rest, " "));)
        if (fnmatch(glob, name, 0) == 0)
            return true;
    return false;
}

static bool was_denied(const struct source_context *context)
{
    return context->status == -EACCES || context->status == -EPERM;
}

/* A permission error is the most informative: the sensor exists, and access can be granted. */
int failure_priority(const struct source_context *context)
{
    if (was_denied(context))
        return 3;
    if (context->status == -ENOTSUP)
        return 0;
    return context->status == -ENOENT ? 1 : 2;
}

void explain_failure(const struct source_context *context, char *text, size_t size)
{
    text_format(text, size, "%s%s%s", context->reason, *context->remedy ? "; " : "",
                context->remedy);
}

static const struct source_context *most_informative(const struct sampler *sampler,
                                                     const char *name)
{
    const struct source_context *context, *best = NULL;
    for (size_t i = 0; (context = sampler_source(sampler, i)); i++)
        if (context->status < 0 && supplies(context->source, name) &&
            (!best || failure_priority(context) > failure_priority(best)))
            best = context;
    return best;
}

/* If access to a sensor is denied and a daemon runs, the remedy is to join the daemon's group. */
static const struct source_context *daemon_as_remedy(const struct sampler *sampler,
                                                     const struct source_context *denied)
{
    const struct source_context *context;
    for (size_t i = 0; denied && was_denied(denied) && (context = sampler_source(sampler, i)); i++)
        if (context != denied && context->source == &daemon_source && context->status == -EACCES)
            return context;
    return NULL;
}

static void explain_no_value(const struct slot *slot, char *text, size_t size)
{
    const struct slot *origin = slot;
    while (origin->input_count > 0 && !origin->context->source->silence)
        origin = origin->inputs[0];
    const char *why = origin->context->source->silence;
    text_format(text, size, "%s gave no value%s%s", slot->record.source, why ? ": " : "",
                why ? why : "");
}

void sampler_explain(const struct sampler *sampler, const char *name, char *text, size_t size)
{
    const struct catalog *catalog = sampler_catalog(sampler);
    const struct slot *slot = catalog_find(catalog, name);
    if (slot) {
        explain_no_value(slot, text, size);
        return;
    }
    const struct source_context *context = most_informative(sampler, name);
    const struct source_context *daemon = daemon_as_remedy(sampler, context);
    if (daemon) {
        text_format(text, size, "%s, and %s; %s", context->reason, daemon->reason, daemon->remedy);
        return;
    }
    for (size_t i = 0; i < catalog->absence_count; i++) {
        if (strcmp(catalog->absences[i].name, name) == 0) {
            text_copy(text, size, catalog->absences[i].reason);
            return;
        }
    }
    if (context)
        explain_failure(context, text, size);
    else if (!strpbrk(name, ".*"))
        text_format(text, size, "a meter's name is like cpu0.clock_mhz; try the glob '*%s*'", name);
    else
        text_copy(text, size, "no source on this machine supplies it");
}
