#include "process/file_limit.h"

#include <stdbool.h>
#include <sys/resource.h>

static struct rlimit original;
static bool raised;

void raise_file_limit(void)
{
    if (!raised && getrlimit(RLIMIT_NOFILE, &original) == 0)
        raised =
            setrlimit(RLIMIT_NOFILE, &(struct rlimit){original.rlim_max, original.rlim_max}) == 0;
}

void restore_file_limit(void)
{
    if (raised)
        setrlimit(RLIMIT_NOFILE, &original);
}
