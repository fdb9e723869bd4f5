#include "phases.h"

#include "kernels.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum { MAX_PHASES = 8, ROUNDS_PER_PHASE = 25 };

static const struct kernel *const kernels[] = {
    &fib_kernel,   &nqueens_kernel, &sort_kernel,    &sparse_lu_kernel, &fill_kernel,
    &triad_kernel, &locked_kernel,  &compute_kernel, &stencil_kernel,   NULL,
};

static struct phase {
    const struct kernel *kernel;
    double wall_s, cpu_s;
} phases[MAX_PHASES];
static size_t phase_count;

void *allocate(size_t count, size_t size)
{
    void *memory =
        mmap(NULL, count * size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) {
        perror("mmap");
        exit(1);
    }
    madvise(memory, count * size, MADV_HUGEPAGE);
    return memset(memory, 0, count * size);
}

static bool add_phase(const char *name)
{
    for (size_t i = 0; kernels[i] && phase_count < MAX_PHASES; i++) {
        if (strcmp(name, kernels[i]->name) == 0) {
            phases[phase_count++].kernel = kernels[i];
            return true;
        }
    }
    return false;
}

bool choose_phases(char *names)
{
    for (char *name; (name = strsep(&names, ","));) {
        if (add_phase(name))
            continue;
        fprintf(stderr, "Choose up to %d of:", MAX_PHASES);
        for (size_t i = 0; kernels[i]; i++)
            fprintf(stderr, " %s", kernels[i]->name);
        fputc('\n', stderr);
        return false;
    }
    return true;
}

void prepare_phases(void *context)
{
    for (size_t i = 0; i < phase_count; i++)
        if (phases[i].kernel->prepare)
            phases[i].kernel->prepare(context);
}

static double seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

static void run_phase(void *context, struct phase *phase, long count)
{
    for (long round = 0; round < count; round++) {
        if (phase->kernel->reset)
            phase->kernel->reset();
        double cpu_s = seconds(CLOCK_PROCESS_CPUTIME_ID), wall_s = seconds(CLOCK_MONOTONIC);
        phase->kernel->round(context);
        phase->wall_s += seconds(CLOCK_MONOTONIC) - wall_s;
        phase->cpu_s += seconds(CLOCK_PROCESS_CPUTIME_ID) - cpu_s;
    }
}

void run_phases(void *context, long rounds)
{
    for (long left = rounds; left > 0; left -= ROUNDS_PER_PHASE)
        for (size_t i = 0; i < phase_count; i++)
            run_phase(context, &phases[i], left < ROUNDS_PER_PHASE ? left : ROUNDS_PER_PHASE);
    for (struct phase *phase = phases; phase < phases + phase_count; phase++) {
        printf("%s %.6f %.6f\n", phase->kernel->name, phase->wall_s, phase->cpu_s);
        phase->wall_s = phase->cpu_s = 0;
    }
    fflush(stdout);
}

bool answers_are_right(void)
{
    for (size_t i = 0; i < phase_count; i++) {
        if (!phases[i].kernel->is_right()) {
            fprintf(stderr, "%s gave a wrong answer\n", phases[i].kernel->name);
            return false;
        }
    }
    return true;
}
