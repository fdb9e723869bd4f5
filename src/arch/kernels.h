/* What each processor family supplies to the triggers. Every count here must be at least 1. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { LINE_BYTES = 64, OFFSET_UNIT = 8, INSTRUCTIONS_PER_TURN = 64 };

/* Reads or writes the whole of each line that lies at base + offsets[i] * OFFSET_UNIT. */
typedef void line_kernel(char *base, const uint32_t *offsets, size_t count);

/* One way of doing each job: in plain assembly, or with one set of vector instructions. */
struct kernels {
    const char *name;
    bool is_simd;
    bool (*is_usable)(void); /* NULL for always */

    /* Follows the pointer at the start of each line, and gives the line that it has come to. */
    const void *(*chase)(const void *line, size_t count);
    line_kernel *read, *write;
    line_kernel *stream; /* writes past the caches; may be NULL */
    void (*flops)(uint64_t turns);

    unsigned instructions_per_link, instructions_per_line;
    unsigned flops_per_turn, instructions_per_flop_turn;
};

/* The widest first. One with no name ends the list. */
extern const struct kernels arch_kernels[];

/* Retires turns * INSTRUCTIONS_PER_TURN integer instructions, and touches no memory. */
void arch_instructions(uint64_t turns);

/* What the kernels store: not zeroes, which some memory systems take a short cut for. */
#define LINE_PATTERN                                                                               \
    {                                                                                              \
        0.31830988618379, -0.69314718055995, 0.43429448190325, -0.78539816339745,                  \
            0.70710678118655, -0.57721566490153, 0.61803398874989, -0.91596559417722               \
    }
