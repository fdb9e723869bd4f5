/* Interposes omp_set_dynamic(), to tell an explicit setting from the default. */
#include "runtime.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>

enum { UNREAD, BY_DEFAULT, EXPLICITLY_SET };

static atomic_int setting;

bool dynamic_was_set(void)
{
    if (setting == UNREAD) {
        const char *text = getenv("OMP_DYNAMIC");
        int unread = UNREAD;
        atomic_compare_exchange_strong(&setting, &unread,
                                       text && *text ? EXPLICITLY_SET : BY_DEFAULT);
    }
    return setting == EXPLICITLY_SET;
}

/* Returns NULL if the program has no OpenMP runtime, and found this symbol by probing for one. */
static const struct omp_runtime *note_explicit_setting(const void *caller)
{
    int error = errno;
    const struct omp_runtime *runtime = runtime_for(caller, ABI_STANDARD);
    setting = EXPLICITLY_SET;
    errno = error;
    return runtime;
}

#define SETTER(name, type)                                                                         \
    INTERPOSED void name(type enabled);                                                            \
    void name(type enabled)                                                                        \
    {                                                                                              \
        const struct omp_runtime *runtime = note_explicit_setting(__builtin_return_address(0));    \
        if (runtime)                                                                               \
            REAL(runtime, name)(enabled);                                                          \
    }

SETTER(omp_set_dynamic, int)
SETTER(omp_set_dynamic_, const int32_t *) /* Fortran's */
SETTER(omp_set_dynamic_8_, const int64_t *)
