/* What a user can and cannot measure on a machine, by quantity and not by source. */
#pragma once

#include "sampler/sampler.h"

struct capability {
    const char *quantity;
    bool is_available;
    char text[ERROR_TEXT_SIZE]; /* how it is measured, or why it is not */
    const char *remedy;         /* empty if there is none, or if the text has it */
};

/* The sampler must have been opened for all meters and for a command. Gives false past the last. */
bool capability_at(const struct sampler *sampler, size_t index, struct capability *capability);

/* What would make a source work. It differs from the source's own advice where that would not. */
const char *remedy_for_source(const struct source_context *context);
