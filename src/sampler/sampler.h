/* Opens the best source for each meter, samples each at its own rate, and writes a section. */
#pragma once

#include "board/section_writer.h"
#include "source/source.h"

/* Release 1.0 rejects a section that has a GPU's meter, so those are in a second section, whose
 * name has this at its end. */
#define GPU_SECTION_SUFFIX "-gpu"

struct sampler_options {
    int64_t interval_ns;
    struct source_options sources;
    struct section_location place;      /* zeroed: a board for this process alone */
    const struct source *const *choice; /* NULL for all_sources */
    bool is_daemon;                     /* reads no other daemon, and probes less often */

    /* Called after each frame, on whichever thread took it; or NULL. */
    void (*after_frame)(void *context);
    void *after_frame_argument;
};

struct sampler;

/* Opens the sources and makes the section, but samples nothing and starts no thread. The machine,
 * and whatever the options point to, must outlive the sampler. */
int sampler_open(const struct machine *machine, const struct sampler_options *options,
                 struct sampler **sampler);

/* Each takes one frame of every meter before it returns, the quick sources nearest to the time
 * between the two calls. Between them, threads that block every signal keep sampling. A
 * sampler that has stopped can start again. */
int sampler_start(struct sampler *sampler);
void sampler_stop(struct sampler *sampler);

/* While it runs: one more frame of every meter, taken as at the end of a measurement. */
void sampler_sample_now(struct sampler *sampler);

void sampler_close(struct sampler *sampler);

/* The board has the wanted meters and their inputs; the catalog has all that were declared. */
struct prony_board *sampler_board(const struct sampler *sampler);
const struct catalog *sampler_catalog(const struct sampler *sampler);

/* Each source's context, with the result of opening it, best first; NULL past the last. */
const struct source_context *sampler_source(const struct sampler *sampler, size_t index);
size_t sampler_meters_from(const struct sampler *sampler, const struct source_context *context);

/* Why a meter is missing or has no value, and what would help. */
void sampler_explain(const struct sampler *sampler, const char *name, char *text, size_t size);

/* For a source that did not open: its reason and remedy, and how informative they are. */
void explain_failure(const struct source_context *context, char *text, size_t size);
int failure_priority(const struct source_context *context);
