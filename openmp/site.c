#include "site.h"

#include "base/array.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>

enum { BUCKET_BITS = 9 };

static struct site *_Atomic buckets[1 << BUCKET_BITS];

static struct site *find(struct site *site, const void *code, enum dialect dialect)
{
    while (site && (site->code != code || site->runtime->dialect != dialect))
        site = site->next;
    return site;
}

static struct site *add(struct site *_Atomic *bucket, const void *code, enum dialect dialect)
{
    int error = errno;
    struct site *site = calloc(1, sizeof *site), *rival;
    if (!site)
        give_up("out of memory");
    site->code = code;
    if (!(site->runtime = runtime_for(code, dialect)))
        give_up("the program starts a parallel region, but has loaded no OpenMP runtime");
    errno = error;

    for (site->next = *bucket; !(rival = find(site->next, code, dialect));)
        if (atomic_compare_exchange_weak(bucket, &site->next, site))
            return site;
    free(site);
    return rival;
}

struct site *site_at(const void *code, enum dialect dialect)
{
    uint64_t hash = (uintptr_t)code * UINT64_C(0x9e3779b97f4a7c15);
    struct site *_Atomic *bucket = &buckets[hash >> (64 - BUCKET_BITS)];
    struct site *site = find(*bucket, code, dialect);
    return site ? site : add(bucket, code, dialect);
}

void sites_forget_regions(void)
{
    for (size_t i = 0; i < LENGTH(buckets); i++)
        for (struct site *site = buckets[i]; site; site = site->next)
            site->region = NULL;
}
