/* Prints the nanoseconds that two calls of PAPI_read take, for one event. PAPI is loaded at run
 * time, so that nothing else needs it to build. */
#include "base/clock.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

enum { PAIRS = 20000, NO_SET = -1, NEWEST_MAJOR = 9, NEWEST_MINOR = 9 };

/* It starts only for a caller that names its own major and minor version. */
static int start_papi(int (*library_init)(int version))
{
    for (int major = 5; major <= NEWEST_MAJOR; major++)
        for (int minor = 0; minor <= NEWEST_MINOR; minor++)
            if (library_init(major << 24 | minor << 16) > 0)
                return 0;
    return -1;
}

int main(void)
{
    void *papi = dlopen("libpapi.so", RTLD_NOW);
    if (!papi)
        return EXIT_FAILURE;
    int (*create)(int *set) = dlsym(papi, "PAPI_create_eventset");
    int (*add)(int set, const char *event) = dlsym(papi, "PAPI_add_named_event");
    int (*start)(int set) = dlsym(papi, "PAPI_start");
    int (*read)(int set, long long *values) = dlsym(papi, "PAPI_read");

    int set = NO_SET;
    if (start_papi(dlsym(papi, "PAPI_library_init")) < 0 || create(&set) != 0 ||
        (add(set, "PAPI_TOT_CYC") != 0 && add(set, "perf::TASK-CLOCK") != 0) || start(set) != 0)
        return EXIT_FAILURE;

    long long value;
    int64_t start_ns = clock_ns(CLOCK_PROCESS_CPUTIME_ID);
    for (int i = 0; i < 2 * PAIRS; i++)
        if (read(set, &value) != 0)
            return EXIT_FAILURE;
    printf("%f\n", (double)(clock_ns(CLOCK_PROCESS_CPUTIME_ID) - start_ns) / PAIRS);
    return EXIT_SUCCESS;
}
