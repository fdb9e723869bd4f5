#include "board/section_writer.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"
#include "board/directory.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MIN_FRAMES = 64, APERIODIC_FRAMES = 1024 };

#define RING_SPAN (2 * SECOND)

struct section_writer {
    struct section_header *header;
    size_t size;
    struct ring rings[SECTION_MAX_RINGS];
    pid_t pid;
    int directory_fd, lock_fd, fd;
    bool published;
    char name[NAME_MAX], lock_name[NAME_MAX], temporary_name[NAME_MAX];
};

static uint32_t capacity_for(int64_t period_ns)
{
    if (period_ns == 0)
        return APERIODIC_FRAMES;
    /* Two more: the span has a frame at each end, and the writer is filling another. */
    uint32_t capacity = MIN_FRAMES;
    while (capacity < SECTION_MAX_BYTES && capacity < RING_SPAN / period_ns + 2)
        capacity *= 2;
    return capacity;
}

static int lay_out(const struct section_plan *plan, struct section_header *header,
                   struct ring_record *rings)
{
    size_t meter_count = 0;
    for (size_t i = 0; i < plan->ring_count; i++)
        meter_count += plan->rings[i].meter_count;
    if (plan->ring_count > SECTION_MAX_RINGS || meter_count > SECTION_MAX_METERS)
        return fail(-E2BIG, "a section holds at most %d meters in %d rings", SECTION_MAX_METERS,
                    SECTION_MAX_RINGS);

    uint64_t size = descriptions_size(plan->ring_count, meter_count);
    for (size_t i = 0; i < plan->ring_count; i++) {
        rings[i] = (struct ring_record){
            .period_ns = plan->rings[i].period_ns,
            .offset = (size + SECTION_ALIGNMENT - 1) / SECTION_ALIGNMENT * SECTION_ALIGNMENT,
            .capacity = capacity_for(plan->rings[i].period_ns),
            .meter_count = (uint32_t)plan->rings[i].meter_count,
        };
        size = rings[i].offset + ring_size(&rings[i]);
    }
    if (size > SECTION_MAX_BYTES)
        return fail(-EFBIG, "two seconds of %zu meters at this rate exceed the limit of 1 GiB",
                    meter_count);

    memcpy(header->magic, SECTION_MAGIC, sizeof header->magic);
    header->version = SECTION_VERSION;
    header->file_size = size;
    header->generation = (uint64_t)clock_ns(CLOCK_REALTIME);
    header->ring_count = (uint32_t)plan->ring_count;
    header->meter_count = (uint32_t)meter_count;
    header->writer_pid = (uint32_t)getpid();
    if (plan->place.directory) {
        read_boot_id(header->boot_id);
        header->time_offset_ns = time_namespace_offset_ns();
    }
    return 0;
}

/* The lock has a private file, so that no reader can hold it against the next writer. */
static int lock_section(struct section_writer *writer, const struct section_location *place)
{
    struct stat status = {0};
    while (status.st_nlink == 0) { /* a closing writer removes the file that we may have locked */
        file_close(&writer->lock_fd);
        int fd = openat(writer->directory_fd, writer->lock_name,
                        O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR);
        if (fd < 0)
            return fail_errno("cannot write to the board %s", place->directory);
        if (flock(fd, LOCK_EX | LOCK_NB) < 0 || fstat(fd, &status) < 0) {
            close(fd);
            return fail(-EBUSY, "%s/%s already has a running writer", place->directory,
                        writer->name);
        }
        writer->lock_fd = fd;
    }
    return 0;
}

static int create_temporary(struct section_writer *writer, const struct section_location *place)
{
    text_format(writer->name, NAME_MAX, "%s" SECTION_SUFFIX, place->name);
    text_format(writer->lock_name, NAME_MAX, ".%s.lock", place->name);
    text_format(writer->temporary_name, NAME_MAX, ".%s.draft", place->name);

    struct stat directory;
    if (mkdir(place->directory, 0755) < 0 && errno != EEXIST)
        return fail_errno("cannot create the board %s", place->directory);
    if ((writer->directory_fd = board_directory_open(place->directory, &directory)) < 0)
        return writer->directory_fd;
    int status = lock_section(writer, place);
    if (status < 0)
        return status;

    unlinkat(writer->directory_fd, writer->temporary_name, 0);
    writer->fd = openat(writer->directory_fd, writer->temporary_name,
                        O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    /* Readers test this lock to learn whether the writer is running. */
    struct flock alive = {.l_type = F_WRLCK};
    bool for_group = (place->mode & S_IRGRP) && !(place->mode & S_IROTH);
    if (writer->fd < 0 || fcntl(writer->fd, F_OFD_SETLK, &alive) < 0 ||
        (for_group && fchown(writer->fd, (uid_t)-1, place->group) < 0) ||
        fchmod(writer->fd, place->mode) < 0 ||
        /* Reserved now, since a full tmpfs would raise SIGBUS at a later store. */
        (errno = posix_fallocate(writer->fd, 0, (off_t)writer->size)) != 0)
        return fail_errno("cannot write %s/%s", place->directory, writer->name);
    return 0;
}

static int build(struct section_writer *writer, const struct section_plan *plan)
{
    struct section_header header = {0};
    struct ring_record rings[SECTION_MAX_RINGS];
    int status = lay_out(plan, &header, rings);
    if (status < 0)
        return status;
    writer->size = header.file_size;
    if (plan->place.directory && (status = create_temporary(writer, &plan->place)) < 0)
        return status;

    char *bytes = mmap(NULL, writer->size, PROT_READ | PROT_WRITE,
                       writer->fd >= 0 ? MAP_SHARED : MAP_PRIVATE | MAP_ANONYMOUS, writer->fd, 0);
    if (bytes == MAP_FAILED)
        return fail_errno("cannot map a section of %zu bytes", writer->size);
    writer->header = memcpy(bytes, &header, sizeof header);
    for (size_t i = 0; i < plan->ring_count; i++) {
        memcpy(bytes + descriptions_size(i, 0), &rings[i], sizeof rings[i]);
        writer->rings[i] = ring_at(bytes, &rings[i]);
    }
    for (size_t i = 0; i < header.meter_count; i++)
        memcpy(bytes + descriptions_size(plan->ring_count, i), &plan->meters[i],
               sizeof plan->meters[i]);
    writer->header->checksum = descriptions_checksum(writer->header);

    if (writer->fd < 0)
        return 0;
    if (renameat(writer->directory_fd, writer->temporary_name, writer->directory_fd, writer->name) <
        0)
        return fail_errno("cannot publish %s/%s", plan->place.directory, writer->name);
    writer->published = true;
    return 0;
}

int section_writer_create(const struct section_plan *plan, struct section_writer **result)
{
    struct section_writer *writer = calloc(1, sizeof *writer);
    if (!writer)
        return fail_no_memory();
    writer->directory_fd = writer->lock_fd = writer->fd = -1;
    writer->pid = getpid();

    int status = build(writer, plan);
    if (status < 0) {
        section_writer_close(writer);
        return status;
    }
    *result = writer;
    return 0;
}

void section_writer_close(struct section_writer *writer)
{
    if (!writer)
        return;
    /* A forked child must not remove its parent's section. */
    if (writer->pid == getpid()) {
        if (writer->header)
            atomic_store(&writer->header->closed, 1);
        if (writer->lock_fd >= 0) {
            unlinkat(writer->directory_fd,
                     writer->published ? writer->name : writer->temporary_name, 0);
            unlinkat(writer->directory_fd, writer->lock_name, 0);
        }
    }
    if (writer->header)
        munmap(writer->header, writer->size);
    file_close(&writer->fd);
    file_close(&writer->lock_fd);
    file_close(&writer->directory_fd);
    free(writer);
}

const struct ring *section_writer_ring(const struct section_writer *writer, size_t index)
{
    return &writer->rings[index];
}

struct section_header *section_writer_header(const struct section_writer *writer)
{
    return writer->header;
}
