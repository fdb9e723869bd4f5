#include "region.h"

#include "base/array.h"
#include "base/memfd.h"
#include "base/text.h"
#include "loaded_object.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

enum { BUCKET_BITS = 9 };

/* A lock-free hash table of call sites. */
static struct call_site *_Atomic buckets[1 << BUCKET_BITS];

static struct call_site *find_site(struct call_site *site, const void *code, enum openmp_abi abi)
{
    while (site && (site->code != code || site->runtime->abi != abi))
        site = site->next;
    return site;
}

static struct call_site *add_site(struct call_site *_Atomic *bucket, const void *code,
                                  enum openmp_abi abi)
{
    int error = errno;
    struct call_site *site = calloc(1, sizeof *site), *existing;
    if (!site)
        fatal_error("out of memory");
    site->code = code;
    if (!(site->runtime = runtime_for(code, abi)))
        fatal_error("the program uses OpenMP, but has loaded no OpenMP runtime");
    errno = error;

    for (site->next = *bucket; !(existing = find_site(site->next, code, abi));)
        if (atomic_compare_exchange_weak(bucket, &site->next, site))
            return site;
    free(site);
    return existing;
}

struct call_site *site_at(const void *code, enum openmp_abi abi)
{
    uint64_t hash = (uintptr_t)code * UINT64_C(0x9e3779b97f4a7c15);
    struct call_site *_Atomic *bucket = &buckets[hash >> (64 - BUCKET_BITS)];
    struct call_site *site = find_site(*bucket, code, abi);
    return site ? site : add_site(bucket, code, abi);
}

/* The child of a fork registers its own regions. */
static void reset_regions_after_fork(void)
{
    for (size_t i = 0; i < LENGTH(buckets); i++)
        for (struct call_site *site = buckets[i]; site; site = site->next)
            site->region = NULL;
}

static struct shared_table *table;
static struct parallel_region refused;

static void attach(void)
{
    int fd = memfd_open_offered(SHARED_TABLE_VARIABLE, SHARED_TABLE_FILE, O_RDWR);
    if (fd < 0)
        return;

    struct stat status;
    void *memory = MAP_FAILED;
    if (fstat(fd, &status) == 0 && status.st_size == sizeof *table)
        memory = mmap(NULL, sizeof *table, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    if (memory != MAP_FAILED && pthread_atfork(NULL, NULL, reset_regions_after_fork) == 0) {
        madvise(memory, sizeof *table, MADV_DONTDUMP);
        table = memory;
    }
}

static void copy_function(char name[LOCATION_NAME_SIZE], const char *source)
{
    const char *start = source && *source ? strchr(source + 1, ';') : NULL;
    if (start && !starts_with(start, ";unknown;"))
        text_format(name, LOCATION_NAME_SIZE, "%.*s", (int)strcspn(start + 1, ";"), start + 1);
}

static void locate(struct code_location *location, const void *code, struct region_origin origin)
{
    struct loaded_object object = object_at(code);
    location->offset = object.name ? object.offset : (uintptr_t)code;
    location->has_thread_locals = object.has_thread_locals;
    copy_function(location->function, origin.source);
    if (!object.name)
        return;

    char *path = realpath(*object.name ? object.name : "/proc/self/exe", NULL);
    text_copy(location->path, sizeof location->path, path ? path : object.name);
    free(path);
    struct stat status;
    if (stat(location->path, &status) == 0)
        location->inode = status.st_ino;

    struct loaded_object caller = object_at(origin.caller);
    if (caller.name == object.name)
        location->caller_offset = caller.offset;
}

static struct parallel_region *register_region(const struct call_site *site,
                                               struct region_origin origin)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, attach);
    unsigned index = table ? table->claimed++ : SHARED_TABLE_ROWS;
    struct parallel_region *region = index < SHARED_TABLE_ROWS ? malloc(sizeof *region) : NULL;
    if (!region)
        return &refused;

    *region = (struct parallel_region){.table = table, .row = &table->rows[index]};
    locate(&region->row->location, site->code, origin);
    if (index == 0)
        shared_table_wake(table);
    return region;
}

struct parallel_region *region_of(struct call_site *site, struct region_origin origin)
{
    struct parallel_region *region = site->region;
    if (!region) {
        int error = errno;
        struct parallel_region *fresh = register_region(site, origin);
        if (atomic_compare_exchange_strong(&site->region, &region, fresh))
            region = fresh;
        else if (fresh != &refused)
            free(fresh); /* its row has no calls, and is not reported */
        errno = error;
    }
    return region == &refused ? NULL : region;
}
