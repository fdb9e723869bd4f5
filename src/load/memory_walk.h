/* The access patterns of the cache and memory triggers. A walk visits each line of a buffer once
 * per pass, so the reuse distance is always the whole buffer. */
#pragma once

#include "arch/kernels.h"
#include "load/line_buffer.h"
#include "prony/load.h"

#define WALK_VARIANTS "c asm simd"
#define WALK_PATTERNS "random stride random-stride sequential"

enum { WALK_ROWS = 256 };

/* A trigger's defaults. The user's options override the first three. */
struct walk_defaults {
    const char *variant, *pattern;
    bool streams; /* use non-temporal stores, if the variant has them */
    bool writes;
    unsigned events_per_line;
};

/* The buffer is divided into blocks, a block into rows, and a row into columns of one line. A pass
 * visits one column of every row of every block, then the next column. */
struct memory_walk {
    struct line_buffer buffer;
    const struct kernels *kernels;
    unsigned events_per_line;
    bool flushes, bypasses;

    const void *link;   /* the position of a pointer chase; otherwise NULL */
    line_kernel *touch; /* for the other patterns */
    uint32_t rows[WALK_ROWS];
    size_t bytes, block_bytes, blocks, columns, column_step;
    size_t row, block, column;
};

/* Opening also sets the instructions per event in `setup`. The others can be the callbacks of a
 * trigger whose state is a walk; walk_open_chase() defaults to a pointer chase. */
int walk_open(struct memory_walk *walk, struct prony_trigger_setup *setup,
              const struct walk_defaults *defaults);
int walk_open_chase(void *walk, struct prony_trigger_setup *setup);
int64_t walk_fire(void *walk, uint64_t count);
void walk_close(void *walk);

/* Times each variant with each number of streams, and switches a sequential read that has just been
 * opened to the fastest. Takes some 10 ms. A buffer below 2 MiB is left as it is. */
void walk_choose_fastest_read(struct memory_walk *walk, struct prony_trigger_setup *setup);
