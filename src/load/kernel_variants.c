#include "load/kernel_variants.h"

#include "base/error.h"

#include <string.h>

enum { LINE_WORDS = LINE_BYTES / sizeof(uint64_t), SUMS = 6 };

static const void *c_chase(const void *line, size_t count)
{
    while (count-- > 0)
        line = *(const void *const volatile *)line;
    return line;
}

static void c_read(char *base, const uint32_t *offsets, size_t count)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        const volatile uint64_t *line = (uint64_t *)base + offsets[i];
#pragma GCC unroll 8
        for (size_t word = 0; word < LINE_WORDS; word++)
            sum += line[word];
    }
    __asm__ volatile("" : : "r"(sum));
}

static void c_write(char *base, const uint32_t *offsets, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        volatile uint64_t *line = (uint64_t *)base + offsets[i];
#pragma GCC unroll 8
        for (size_t word = 0; word < LINE_WORDS; word++)
            line[word] = (uintptr_t)line;
    }
}

static void c_flops(uint64_t iterations)
{
    volatile double given[] = LINE_PATTERN;
    double factor = given[SUMS], term = given[SUMS + 1], sums[SUMS];
    for (size_t i = 0; i < SUMS; i++)
        sums[i] = given[i];
    while (iterations-- > 0) {
#pragma GCC unroll 6
        for (size_t i = 0; i < SUMS; i++)
            sums[i] = sums[i] * factor + term;
    }
    for (size_t i = 0; i < SUMS; i++)
        given[i] = sums[i];
}

/* The instruction counts depend on the compiler, so these are only typical. */
static const struct kernels c_kernels = {
    .name = "c",
    .chase = c_chase,
    .read = c_read,
    .write = c_write,
    .flops = c_flops,
    .instructions_per_link = 3,
    .instructions_per_line = 16,
    .flops_per_iteration = 2 * SUMS,
    .instructions_per_flop_iteration = 2 * SUMS + 2,
};

static const struct kernels *find(const char *variant)
{
    for (const struct kernels *set = arch_kernels; set->name; set++) {
        bool fits = strcmp(variant, set->name) == 0 || (set->is_simd && !strcmp(variant, "simd"));
        if (fits && kernels_are_usable(set))
            return set;
    }
    return strcmp(variant, "c") == 0 ? &c_kernels : NULL;
}

int variant_choose(const char *variant, const char *preferred, const struct kernels **kernels)
{
    const struct kernels *found = find(variant ? variant : preferred);
    *kernels = found ? found : &c_kernels;
    return found || !variant ? 0 : fail(-ENOTSUP, "this processor has no %s variant", variant);
}
