#include "arch/kernels.h"

static _Alignas(LINE_BYTES) const double pattern[] = LINE_PATTERN;
static _Alignas(LINE_BYTES) const double minus_ones[] = {-1, -1, -1, -1, -1, -1, -1, -1};

#define WORDS    "0,8,16,24,32,40,48,56"
#define QUARTERS "0,16,32,48"
#define HALVES   "0,32"
#define WHOLE    "0"
#define PART     "\\n(%[base],%[at],8)"

#define CHASE(name, step, after)                                                                   \
    static const void *name(const void *line, size_t count)                                        \
    {                                                                                              \
        __asm__ volatile(".p2align 5\n1:" step "\ndec %1\njnz 1b\n" after                          \
                         : "+r"(line), "+r"(count)                                                 \
                         :                                                                         \
                         : "cc", "memory", "xmm0");                                                \
        return line;                                                                               \
    }

/* A line takes three instructions, and one for each of its parts. Loads are summed, since an
 * emulator may drop those that nothing uses. */
#define WALK(name, before, parts, access, after)                                                   \
    static void name(char *base, const uint32_t *offsets, size_t count)                            \
    {                                                                                              \
        uint64_t at, index = -count;                                                               \
        __asm__ volatile(                                                                          \
            before "\n.p2align 5\n"                                                                \
                   "1: mov (%[end],%[index],4), %k[at]\n" EACH(parts, access) "inc %[index]\n"     \
                                                                              "jnz 1b\n" after     \
            : [at] "=&r"(at), [index] "+r"(index)                                                  \
            : [base] "r"(base), [end] "r"(offsets + count), [pattern] "r"(pattern)                 \
            : "cc", "memory", "rax", "xmm0");                                                      \
    }

/* Twelve independent accumulators, whose values neither overflow nor underflow. */
#define FLOPS(name, load, vector, body, after)                                                     \
    static void name(uint64_t iterations)                                                          \
    {                                                                                              \
        __asm__ volatile(EACH(SUMS ",12", load " (%1), %%" vector "\\n") load                      \
                         " (%2), %%" vector "13\n.p2align 5\n1:" body "dec %0\njnz 1b\n" after     \
                         : "+r"(iterations)                                                        \
                         : "r"(pattern), "r"(minus_ones)                                           \
                         : "cc", "memory", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", \
                           "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12", "xmm13");            \
    }

#define SUMS "0,1,2,3,4,5,6,7,8,9,10,11"
#define MULTIPLY_AND_ADD(kind)                                                                     \
    EACH("0,1,2,3,4,5", "mul" kind " %%xmm13, %%xmm\\n")                                           \
    EACH("6,7,8,9,10,11", "add" kind " %%xmm12, %%xmm\\n")
#define FUSED(vector) EACH(SUMS, "vfmadd213pd %%" vector "13, %%" vector "13, %%" vector "\\n")

/* clang-format off */
CHASE(asm_chase, "mov (%0), %0", "")
WALK(asm_read, "", WORDS, "add " PART ", %%rax", "")
WALK(asm_write, "mov (%[pattern]), %%rax", WORDS, "mov %%rax, " PART, "")
WALK(asm_stream, "mov (%[pattern]), %%rax", WORDS, "movnti %%rax, " PART, "")
FLOPS(asm_flops, "movapd", "xmm", MULTIPLY_AND_ADD("sd"), "")

#define SSE2_FILL "movdqa (%[pattern]), %%xmm0"
CHASE(sse2_chase, "movdqa (%0), %%xmm0\nmovq %%xmm0, %0", "")
WALK(sse2_read, "", QUARTERS, "pxor " PART ", %%xmm0", "")
WALK(sse2_write, SSE2_FILL, QUARTERS, "movdqa %%xmm0, " PART, "")
WALK(sse2_stream, SSE2_FILL, QUARTERS, "movntdq %%xmm0, " PART, "")
FLOPS(sse2_flops, "movapd", "xmm", MULTIPLY_AND_ADD("pd"), "")

#define AVX2_FILL "vmovdqa (%[pattern]), %%ymm0"
CHASE(avx2_chase, "vmovdqa (%0), %%ymm0\nvmovq %%xmm0, %0", "vzeroupper")
WALK(avx2_read, "", HALVES, "vpxor " PART ", %%ymm0, %%ymm0", "vzeroupper")
WALK(avx2_write, AVX2_FILL, HALVES, "vmovdqa %%ymm0, " PART, "vzeroupper")
WALK(avx2_stream, AVX2_FILL, HALVES, "vmovntdq %%ymm0, " PART, "vzeroupper")
FLOPS(avx2_flops, "vmovapd", "ymm", FUSED("ymm"), "vzeroupper")

#define AVX512_FILL "vmovdqa64 (%[pattern]), %%zmm0"
CHASE(avx512_chase, "vmovdqa64 (%0), %%zmm0\nvmovq %%xmm0, %0", "vzeroupper")
WALK(avx512_read, "", WHOLE, "vpxorq " PART ", %%zmm0, %%zmm0", "vzeroupper")
WALK(avx512_write, AVX512_FILL, WHOLE, "vmovdqa64 %%zmm0, " PART, "vzeroupper")
WALK(avx512_stream, AVX512_FILL, WHOLE, "vmovntdq %%zmm0, " PART, "vzeroupper")
FLOPS(avx512_flops, "vmovapd", "zmm", FUSED("zmm"), "vzeroupper")
/* clang-format on */

static bool has_avx2(void)
{
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
}

static bool has_avx512(void)
{
    return __builtin_cpu_supports("avx512f");
}

const struct kernels arch_kernels[] = {
    KERNELS(avx512, true, has_avx512, 3 + 1, 12 * 2 * 8),
    KERNELS(avx2, true, has_avx2, 3 + 2, 12 * 2 * 4),
    KERNELS(sse2, true, NULL, 3 + 4, 12 * 2),
    KERNELS(asm, false, NULL, 3 + 8, 12),
    {0},
};

void arch_instructions(uint64_t iterations)
{
    uint64_t a = 0x9e3779b97f4a7c15, b = ~a, c = a >> 7, d = b << 9, e = a * b, f = c * d;
    __asm__ volatile(".p2align 6\n"
                     "1: .rept 10\n"
                     "add %0, %1\nxor %1, %2\nsub %0, %3\nxor %3, %4\nadd %0, %5\nror $7, %6\n"
                     ".endr\n"
                     "add %2, %6\nxor %4, %5\n"
                     "dec %0\n"
                     "jnz 1b"
                     : "+r"(iterations), "+r"(a), "+r"(b), "+r"(c), "+r"(d), "+r"(e), "+r"(f)
                     :
                     : "cc");
}
