#include "arch/kernels.h"

static _Alignas(LINE_BYTES) const double pattern[] = LINE_PATTERN;

#define QUARTERS "0,16,32,48"
#define HALVES   "0,32"
#define PART     "[%[at], #\\n]"

#define CHASE(name, step)                                                                          \
    static const void *name(const void *line, size_t count)                                        \
    {                                                                                              \
        __asm__ volatile(".p2align 5\n1:" step "\nsubs %1, %1, #1\nb.ne 1b"                        \
                         : "+r"(line), "+r"(count)                                                 \
                         :                                                                         \
                         : "cc", "memory", "v0");                                                  \
        return line;                                                                               \
    }

/* A line takes four instructions, and one for each of its parts. */
#define WALK(name, before, parts, access)                                                          \
    static void name(char *base, const uint32_t *offsets, size_t count)                            \
    {                                                                                              \
        uint64_t at;                                                                               \
        __asm__ volatile(before "\n.p2align 5\n"                                                   \
                                "1: ldr %w[at], [%[offsets]], #4\n"                                \
                                "add %[at], %[base], %[at], lsl #3\n"                              \
                                "subs %[count], %[count], #1\n" EACH(parts, access) "b.ne 1b"      \
                         : [at] "=&r"(at), [offsets] "+&r"(offsets), [count] "+&r"(count)          \
                         : [base] "r"(base), [pattern] "r"(pattern)                                \
                         : "cc", "memory", "x9", "x10", "v0", "v1");                               \
    }

/* Twelve independent fused multiply-add accumulators. */
#define FLOPS(name, fused)                                                                         \
    static void name(uint64_t iterations)                                                          \
    {                                                                                              \
        __asm__ volatile(EACH(SUMS ",0,1", "ldr q\\n, [%1]") ".p2align 5\n1:" EACH(                \
                             SUMS, fused) "subs %0, %0, #1\nb.ne 1b"                               \
                         : "+&r"(iterations)                                                       \
                         : "r"(pattern)                                                            \
                         : "cc", "memory", "v0", "v1", "v16", "v17", "v18", "v19", "v20", "v21",   \
                           "v22", "v23", "v24", "v25", "v26", "v27");                              \
    }

#define SUMS "16,17,18,19,20,21,22,23,24,25,26,27"

/* clang-format off */
#define SCALAR_FILL "ldp x9, x10, [%[pattern]]"
CHASE(asm_chase, "ldr %0, [%0]")
WALK(asm_read, "", QUARTERS, "ldp x9, x10, " PART)
WALK(asm_write, SCALAR_FILL, QUARTERS, "stp x9, x10, " PART)
WALK(asm_stream, SCALAR_FILL, QUARTERS, "stnp x9, x10, " PART)
FLOPS(asm_flops, "fmadd d\\n, d0, d1, d\\n")

#define NEON_FILL "ldp q0, q1, [%[pattern]]"
CHASE(neon_chase, "ldr q0, [%0]\nfmov %0, d0")
WALK(neon_read, "", HALVES, "ldp q0, q1, " PART)
WALK(neon_write, NEON_FILL, HALVES, "stp q0, q1, " PART)
WALK(neon_stream, NEON_FILL, HALVES, "stnp q0, q1, " PART)
FLOPS(neon_flops, "fmla v\\n\\().2d, v0.2d, v1.2d")

const struct kernels arch_kernels[] = {
    /* clang-format on */
    KERNELS(neon, true, NULL, 4 + 2, 12 * 2 * 2),
    KERNELS(asm, false, NULL, 4 + 4, 12 * 2),
    {0},
};

void arch_instructions(uint64_t iterations)
{
    uint64_t a = 0x9e3779b97f4a7c15, b = ~a, c = a >> 7, d = b << 9, e = a * b, f = c * d;
    __asm__ volatile(".p2align 6\n"
                     "1: .rept 10\n"
                     "add %1, %1, %0\neor %2, %2, %1\nsub %3, %3, %0\n"
                     "eor %4, %4, %3\nadd %5, %5, %0\nror %6, %6, #7\n"
                     ".endr\n"
                     "add %6, %6, %2\neor %5, %5, %4\n"
                     "subs %0, %0, #1\n"
                     "b.ne 1b"
                     : "+r"(iterations), "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f)
                     :
                     : "cc");
}
