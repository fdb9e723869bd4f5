#include "dynamic.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>

enum { UNREAD, BY_DEFAULT, BY_CHOICE };

static atomic_int setting;

bool team_may_shrink(const struct runtime *runtime)
{
    if (setting == UNREAD) {
        const char *text = getenv("OMP_DYNAMIC");
        int unread = UNREAD;
        atomic_compare_exchange_strong(&setting, &unread, text && *text ? BY_CHOICE : BY_DEFAULT);
    }
    return setting == BY_DEFAULT || (runtime->omp_get_dynamic && runtime->omp_get_dynamic());
}

/* NULL for a program that only probes for OpenMP, and has found us. */
static const struct runtime *note_choice(const void *caller)
{
    int error = errno;
    const struct runtime *runtime = runtime_for(caller, DIALECT_STANDARD);
    setting = BY_CHOICE;
    errno = error;
    return runtime;
}

#define SETTER(name, type)                                                                         \
    INTERPOSED void name(type enabled);                                                            \
    void name(type enabled)                                                                        \
    {                                                                                              \
        const struct runtime *runtime = note_choice(__builtin_return_address(0));                  \
        if (runtime)                                                                               \
            REAL(runtime, name)(enabled);                                                          \
    }

SETTER(omp_set_dynamic, int)
SETTER(omp_set_dynamic_, const int32_t *) /* Fortran's */
SETTER(omp_set_dynamic_8_, const int64_t *)
