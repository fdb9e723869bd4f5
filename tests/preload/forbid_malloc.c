/* Ends the process if a sampling thread allocates. */
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>

void *__libc_malloc(size_t size);
void *__libc_calloc(size_t count, size_t size);
void *__libc_realloc(void *old, size_t size);

static void check_thread(void)
{
    char name[16] = "";
    prctl(PR_GET_NAME, name);
    if (strcmp(name, "prony-sampler") == 0)
        abort();
}

void *malloc(size_t size)
{
    check_thread();
    return __libc_malloc(size);
}

void *calloc(size_t count, size_t size)
{
    check_thread();
    return __libc_calloc(count, size);
}

void *realloc(void *old, size_t size)
{
    check_thread();
    return __libc_realloc(old, size);
}
