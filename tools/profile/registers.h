/* What unwinding needs to know of the processor, such as its registers by DWARF's numbers and by
 * perf's. */
#pragma once

#include <stdint.h>

#if defined(__x86_64__) && defined(__LP64__)

enum { REGISTER_COUNT = 17, FRAME_POINTER = 6, STACK_POINTER = 7, PROGRAM_COUNTER = 16 };

/* perf's: ax, bx, cx, dx, si, di, bp, sp, ip; then, after the flags and segments, r8 to r15. */
#define SAMPLED_REGISTERS UINT64_C(0xff01ff)
#define CODE_ADDRESS_BITS UINT64_MAX

#define SPIN_HINT "\xf3\x90" /* pause */

/* Before 3.14, Python's trampoline pads the stack by a word and does not set the frame pointer. */
#define PYTHON_OMITS_FRAME_POINTER 1

static inline unsigned register_number(unsigned position)
{
    static const uint8_t numbers[] = {0, 3, 2, 1, 4, 5, 6, 7, 16, 8, 9, 10, 11, 12, 13, 14, 15};
    return numbers[position];
}

#else

enum { REGISTER_COUNT = 33, FRAME_POINTER = 29, STACK_POINTER = 31, PROGRAM_COUNTER = 32 };

#if defined(__aarch64__)
#define SAMPLED_REGISTERS ((UINT64_C(1) << REGISTER_COUNT) - 1)
#else
#define SAMPLED_REGISTERS UINT64_C(0) /* samples have no callers */
#endif

/* The upper bits of a return address may hold a pointer authentication code. */
#define CODE_ADDRESS_BITS ((UINT64_C(1) << 48) - 1)

#define SPIN_HINT "\x3f\x20\x03\xd5" /* yield */

#define PYTHON_OMITS_FRAME_POINTER 0

static inline unsigned register_number(unsigned position)
{
    return position;
}

#endif

struct registers {
    uint64_t values[REGISTER_COUNT];
};
