#include "site.h"

#include "base/array.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>

enum { BUCKET_BITS = 9 };

static struct call_site *_Atomic buckets[1 << BUCKET_BITS];

static struct call_site *find(struct call_site *site, const void *code, enum openmp_abi abi)
{
    while (site && (site->code != code || site->runtime->abi != abi))
        site = site->next;
    return site;
}

static struct call_site *add(struct call_site *_Atomic *bucket, const void *code,
                             enum openmp_abi abi)
{
    int error = errno;
    struct call_site *site = calloc(1, sizeof *site), *existing;
    if (!site)
        fatal_error("out of memory");
    site->code = code;
    if (!(site->runtime = runtime_for(code, abi)))
        fatal_error("the program starts a parallel region, but has loaded no OpenMP runtime");
    errno = error;

    for (site->next = *bucket; !(existing = find(site->next, code, abi));)
        if (atomic_compare_exchange_weak(bucket, &site->next, site))
            return site;
    free(site);
    return existing;
}

struct call_site *site_at(const void *code, enum openmp_abi abi)
{
    uint64_t hash = (uintptr_t)code * UINT64_C(0x9e3779b97f4a7c15);
    struct call_site *_Atomic *bucket = &buckets[hash >> (64 - BUCKET_BITS)];
    struct call_site *site = find(*bucket, code, abi);
    return site ? site : add(bucket, code, abi);
}

void reset_regions_after_fork(void)
{
    for (size_t i = 0; i < LENGTH(buckets); i++)
        for (struct call_site *site = buckets[i]; site; site = site->next)
            site->region = NULL;
}
