/* cmocka, and what the unit tests share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include "base/error.h"
#undef fail /* cmocka has its own */
#include <cmocka.h>

#include <math.h>
#include <stdbool.h>
#include <string.h>

#define assert_ok(call)                                                                            \
    do {                                                                                           \
        if ((call) < 0)                                                                            \
            stop_test(__FILE__, __LINE__, "%s: %s", #call, error_text());                          \
    } while (0)

#define assert_near(value, expected, tolerance)                                                    \
    do {                                                                                           \
        double value_ = (value), expected_ = (expected);                                           \
        if (!(fabs(value_ - expected_) <= (tolerance)))                                            \
            stop_test(__FILE__, __LINE__, "%s is %.12g, not %.12g", #value, value_, expected_);    \
    } while (0)

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        if (!strstr(text, part))                                                                   \
            stop_test(__FILE__, __LINE__, "'%s' does not hold '%s'", text, part);                  \
    } while (0)

/* Unlike cmocka's assertions, the static analyser knows that this one ends the test. */
#define require(condition)                                                                         \
    do {                                                                                           \
        if (!(condition))                                                                          \
            stop_test(__FILE__, __LINE__, "%s is false", #condition);                              \
    } while (0)

_Noreturn void stop_test(const char *file, int line, const char *format, ...) PRINTF_LIKE(3, 4);

/* Replaces cmocka's skip(), which CTest shows as a pass. This one is listed by ./dev test. */
#undef skip
#define skip(reason) skip_test(__FILE__, __LINE__, "" reason)
_Noreturn void skip_test(const char *file, int line, const char *reason);

/* A fresh directory for each test, which is removed after it. */
#define scratch_test(test) cmocka_unit_test_setup_teardown(test, make_scratch, remove_scratch)
int make_scratch(void **state);
int remove_scratch(void **state);
const char *scratch(void);

/* A path in it, valid for the next few calls. */
const char *scratch_path(const char *name);

/* Writes a file in it, with any directories that it needs. */
void put_file(const char *name, const char *format, ...) PRINTF_LIKE(2, 3);

/* Seeded, so that every run is the same. */
uint64_t next_random(void);

/* A set-up that makes a test independent of how many numbers the earlier ones drew. */
int reseed(void **state);

/* Long stress runs are cut short then. */
bool under_sanitizer(void);
