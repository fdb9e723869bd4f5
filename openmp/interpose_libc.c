/* Interposes the libc calls that read, set or inherit an affinity mask, so that neither the program
 * nor its children see the mask of a packed thread. packing.c handles fork(). */
#include "packing.h"

#include <dlfcn.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>

#define SPAWN_PARAMETERS                                                                           \
    (pid_t * pid, const char *file, const posix_spawn_file_actions_t *actions,                     \
     const posix_spawnattr_t *attributes, char *const argv[], char *const envp[])
#define SPAWN_ARGUMENTS (pid, file, actions, attributes, argv, envp)

/* dlsym() is called at start-up where possible, because it waits for any dlopen() in progress.
 * Another library's constructor may call the function earlier. */
#define UNPACKED(type, name, parameters, arguments)                                                \
    static __typeof__(name) *_Atomic next_##name;                                                  \
    __attribute__((constructor)) static void find_##name(void)                                     \
    {                                                                                              \
        next_##name = dlsym(RTLD_NEXT, #name);                                                     \
    }                                                                                              \
    INTERPOSED type name parameters                                                                \
    {                                                                                              \
        if (!next_##name)                                                                          \
            find_##name();                                                                         \
        packing_suspend();                                                                         \
        type result = next_##name arguments;                                                       \
        packing_resume();                                                                          \
        return result;                                                                             \
    }

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): libc's names are reserved. */
UNPACKED(int, sched_getaffinity, (pid_t id, size_t size, cpu_set_t *mask), (id, size, mask))
UNPACKED(int, sched_setaffinity, (pid_t id, size_t size, const cpu_set_t *mask), (id, size, mask))
UNPACKED(int, pthread_getaffinity_np, (pthread_t thread, size_t size, cpu_set_t *mask),
         (thread, size, mask))
UNPACKED(int, pthread_setaffinity_np, (pthread_t thread, size_t size, const cpu_set_t *mask),
         (thread, size, mask))
UNPACKED(int, pthread_create,
         (pthread_t * thread, const pthread_attr_t *attributes, void *(*run)(void *), void *data),
         (thread, attributes, run, data))
UNPACKED(int, posix_spawn, SPAWN_PARAMETERS, SPAWN_ARGUMENTS)
UNPACKED(int, posix_spawnp, SPAWN_PARAMETERS, SPAWN_ARGUMENTS)
UNPACKED(int, system, (const char *command), (command))
UNPACKED(FILE *, popen, (const char *command, const char *mode), (command, mode))
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
