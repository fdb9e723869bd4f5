/* What the sources that read registers share. */
#pragma once

#include "machine/msr.h"
#include "machine/msr_table.h"
#include "source/source.h"

struct msr_files {
    const struct machine *machine;
    struct msr_file *cpus; /* in the machine's order; closed where one would not open */
    struct msr_file *first_open;
};

/* Succeeds if any CPU's registers open. Close them even after a failure. */
int msr_files_open(struct msr_files *files, struct source_context *context);
void msr_files_close(struct msr_files *files);

/* Whether this is the first CPU of its core, die or package whose registers are open. */
bool msr_files_is_leader(const struct msr_files *files, size_t index, enum scope_kind kind);

/* Reads a register that a core, die or package shares: through the CPU that leads it, or while that
 * is offline through the next. */
int msr_files_read_shared(struct msr_files *files, size_t leader, enum scope_kind kind,
                          uint32_t address, uint64_t *value);

/* For a source of counters: fails for a capture in which this register does not advance. */
int msr_require_advancing(struct source_context *context, struct msr_files *files,
                          uint32_t address);

/* Fails the source for lack of this register, and says whether the read fails or the value is
 * unusable. */
int msr_unavailable(struct source_context *context, struct msr_files *files, uint32_t address);
