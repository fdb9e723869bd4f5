/* One error rule: return zero or a negative errno, and leave a sentence for the user. */
#pragma once

#include <errno.h>

#define PRINTF_LIKE(string, first) __attribute__((format(printf, string, first)))

enum { ERROR_TEXT_SIZE = 512 };

/* The calling thread's latest message. It may be an argument of the next one. */
const char *error_text(void);

void error_set(const char *format, ...) PRINTF_LIKE(1, 2);

/* Appends ": " and the meaning of the negative errno `code`, which it returns. */
int error_set_system(int code, const char *format, ...) PRINTF_LIKE(2, 3);

static inline int negative_errno(void)
{
    int code = -errno;
    return code < 0 ? code : -EIO;
}

/* Macros, so that the static analyser sees that a failure is never zero. */
#define fail(code, ...)  (error_set(__VA_ARGS__), (code))
#define fail_errno(...)  as_failure(error_set_system(negative_errno(), __VA_ARGS__))
#define fail_no_memory() fail(-ENOMEM, "out of memory")

static inline int as_failure(int code)
{
    return code < 0 ? code : -EIO;
}
