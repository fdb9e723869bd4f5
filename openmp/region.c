#include "region.h"

#include "base/memfd.h"
#include "base/text.h"
#include "object.h"

#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

static struct roster *roster;
static struct region refused;

static void attach(void)
{
    int fd = memfd_open_offered(ROSTER_VARIABLE, ROSTER_FILE, O_RDWR);
    if (fd < 0)
        return;

    struct stat status;
    void *memory = MAP_FAILED;
    if (fstat(fd, &status) == 0 && status.st_size == sizeof *roster)
        memory = mmap(NULL, sizeof *roster, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    if (memory != MAP_FAILED && pthread_atfork(NULL, NULL, sites_forget_regions) == 0) {
        madvise(memory, sizeof *roster, MADV_DONTDUMP);
        roster = memory;
    }
}

static void copy_function(char name[ROSTER_NAME_SIZE], const char *source)
{
    const char *start = source && *source ? strchr(source + 1, ';') : NULL;
    if (start && !starts_with(start, ";unknown;"))
        text_format(name, ROSTER_NAME_SIZE, "%.*s", (int)strcspn(start + 1, ";"), start + 1);
}

static void locate(struct whereabouts *whereabouts, const void *code, struct origin origin)
{
    struct object object = object_at(code);
    whereabouts->offset = object.name ? object.offset : (uintptr_t)code;
    whereabouts->has_thread_locals = object.has_thread_locals;
    copy_function(whereabouts->function, origin.source);
    if (!object.name)
        return;

    char *path = realpath(*object.name ? object.name : "/proc/self/exe", NULL);
    text_copy(whereabouts->path, sizeof whereabouts->path, path ? path : object.name);
    free(path);
    struct stat status;
    if (stat(whereabouts->path, &status) == 0)
        whereabouts->inode = status.st_ino;

    struct object caller = object_at(origin.caller);
    if (caller.name == object.name)
        whereabouts->caller_offset = caller.offset;
}

static struct region *enrol(const struct site *site, struct origin origin)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, attach);
    unsigned index = roster ? roster->claimed++ : ROSTER_ROWS;
    struct region *region = index < ROSTER_ROWS ? malloc(sizeof *region) : NULL;
    if (!region)
        return &refused;

    *region = (struct region){
        .roster = roster, .row = &roster->rows[index], .policy = policy_new(roster->max_slowdown)};
    locate(&region->row->whereabouts, site->code, origin);
    if (index == 0)
        roster_ring(roster);
    return region;
}

struct region *region_of(struct site *site, struct origin origin)
{
    struct region *region = site->region;
    if (!region) {
        int error = errno;
        struct region *fresh = enrol(site, origin);
        if (atomic_compare_exchange_strong(&site->region, &region, fresh))
            region = fresh;
        else if (fresh != &refused)
            free(fresh); /* its row has no calls, and is not reported */
        errno = error;
    }
    return region == &refused ? NULL : region;
}
