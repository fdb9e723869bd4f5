#pragma once

#include <stdint.h>
#include <sys/time.h>
#include <time.h>

#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND      INT64_C(1000000000)

static inline int64_t clock_ns(clockid_t clock)
{
    struct timespec now = {0};
    clock_gettime(clock, &now);
    return now.tv_sec * SECOND + now.tv_nsec;
}

static inline int64_t monotonic_ns(void)
{
    return clock_ns(CLOCK_MONOTONIC);
}

static inline double seconds_of(int64_t ns)
{
    return (double)ns / (double)SECOND;
}

static inline struct timespec timespec_of(int64_t ns)
{
    return (struct timespec){.tv_sec = ns / SECOND, .tv_nsec = ns % SECOND};
}

static inline double timeval_seconds(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

/* How far this process's CLOCK_MONOTONIC is ahead of the kernel's own: 0 outside a time namespace.
 */
int64_t time_namespace_offset_ns(void);

/* The period of the kernel's scheduler tick: 1 to 10 ms. */
static inline int64_t kernel_tick_ns(void)
{
    struct timespec resolution = {0};
    clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
    return resolution.tv_nsec;
}

/* Sleeps until a monotonic time, through any signal handlers. */
void sleep_until(int64_t time_ns);
