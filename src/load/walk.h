/* What the memory triggers share: an endless walk that visits each line of a buffer once a lap, so
 * that a line's last visit is always a whole buffer ago. */
#pragma once

#include "arch/kernels.h"
#include "load/lines.h"
#include "prony/load.h"

#define WALK_VARIANTS "c asm simd"
#define WALK_PATTERNS "random stride random-stride sequential"

enum { WALK_ROWS = 256 };

/* A trigger's own habits. The first three hold unless the user chooses otherwise. */
struct walk_style {
    const char *variant, *pattern;
    bool streams; /* it writes past the caches, where the variant can */
    bool writes;
    unsigned events_per_line;
};

/* The buffer is cut into blocks, a block into rows, and a row into columns of one line. A lap takes
 * one column of every row of every block, then another column. */
struct walk {
    struct line_buffer buffer;
    const struct kernels *kernels;
    unsigned events_per_line;
    bool flushes, bypasses;

    const void *link;   /* where a chase has come to; NULL for the other patterns */
    line_kernel *touch; /* for those */
    uint32_t rows[WALK_ROWS];
    size_t bytes, block_bytes, blocks, columns, column_step;
    size_t row, block, column;
};

/* Declares the instructions that it takes. The last two suit a descriptor whose state is a walk. */
int walk_open(struct walk *walk, struct prony_trigger_setup *setup, const struct walk_style *style);
int64_t walk_fire(void *walk, uint64_t count);
void walk_close(void *walk);
