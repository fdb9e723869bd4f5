/* The program, unlike the library, ends when memory runs out. */
#pragma once

#include "base/array.h"
#include "base/error.h"

_Noreturn void out_of_memory(void);

static inline void *must(void *allocation)
{
    if (!allocation)
        out_of_memory();
    return allocation;
}

/* APPEND that cannot fail. */
#define PUSH(array, count) ((__typeof__(array))must(APPEND(array, count)))

/* A new string, to be freed. */
char *text_new(const char *format, ...) PRINTF_LIKE(1, 2);
