/* Architecture-specific inner loops for the triggers. Every count must be at least 1. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { LINE_BYTES = 64, OFFSET_UNIT = 8, INSTRUCTIONS_PER_ITERATION = 64 };

/* Reads or writes the whole of each line that lies at base + offsets[i] * OFFSET_UNIT. */
typedef void line_kernel(char *base, const uint32_t *offsets, size_t count);

/* One variant of the loops: scalar assembly, or one SIMD instruction set. */
struct kernels {
    const char *name;
    bool is_simd;
    bool (*is_usable)(void); /* NULL for always */

    /* Pointer chase: follows the pointer at the start of each line, and returns the last line. */
    const void *(*chase)(const void *line, size_t count);
    line_kernel *read, *write;
    line_kernel *stream; /* non-temporal stores; may be NULL */
    void (*flops)(uint64_t iterations);

    unsigned instructions_per_link, instructions_per_line;
    unsigned flops_per_iteration, instructions_per_flop_iteration;
};

/* Repeats an instruction with \n as each of the numbers. */
#define EACH(numbers, instruction) ".irp n," numbers "\n" instruction "\n.endr\n"

/* The variant whose loops are named set_chase, set_read and so on. A SIMD chase takes one more
 * instruction, to move the pointer out of its vector. */
#define KERNELS(set, simd, usable, per_line, flop_count)                                           \
    {                                                                                              \
        .name = #set, .is_simd = (simd), .is_usable = (usable), .chase = set##_chase,              \
        .read = set##_read, .write = set##_write, .stream = set##_stream, .flops = set##_flops,    \
        .instructions_per_link = 3 + (simd), .instructions_per_line = (per_line),                  \
        .flops_per_iteration = (flop_count), .instructions_per_flop_iteration = 14,                \
    }

/* Widest vectors first. An entry with no name ends the list. */
extern const struct kernels arch_kernels[];

/* Retires iterations * INSTRUCTIONS_PER_ITERATION integer instructions, and touches no memory. */
void arch_instructions(uint64_t iterations);

/* The data that the kernels store. It is not zero, since some processors optimise zero stores. */
#define LINE_PATTERN                                                                               \
    {                                                                                              \
        0.31830988618379, -0.69314718055995, 0.43429448190325, -0.78539816339745,                  \
            0.70710678118655, -0.57721566490153, 0.61803398874989, -0.91596559417722               \
    }
