/* What a test program needs in order to see whether it is packed. */
#pragma once

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif

#include <omp.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#define EXPECT(truth) ((truth) ? (void)0 : (fputs("not so: " #truth "\n", stderr), _exit(1)))

static int all_cpus;

/* A system call, because libc's function would unpack the team. */
static inline int cpus_now(void)
{
    cpu_set_t mask = {0};
    syscall(SYS_sched_getaffinity, 0, sizeof mask, &mask);
    return CPU_COUNT(&mask);
}

static inline bool is_packed(void)
{
    return cpus_now() < all_cpus;
}

__attribute__((constructor)) static void start_test(void)
{
    all_cpus = cpus_now();
    alarm(30);
}
