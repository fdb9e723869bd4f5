#include "board/section.h"

#include "base/text.h"
#include "board/directory.h"
#include "board/naming.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define LONGEST_PERIOD (INT64_MAX / 8)

#define corrupt(what) fail(-EBADMSG, "corrupt: " what)

static bool is_printable(const char *field, size_t size)
{
    for (size_t i = 0; i < size; i++)
        if (field[i] < ' ' || field[i] > '~')
            return field[i] == '\0';
    return false;
}

static bool is_counter_column(const struct meter_record *columns, size_t count, int32_t column)
{
    return column >= 0 && (size_t)column < count && columns[column].kind == PRONY_COUNTER;
}

static bool is_valid_meter(const struct meter_record *columns, size_t count, size_t column)
{
    const struct meter_record *meter = &columns[column];
    if (!is_printable(meter->name, sizeof meter->name) || !is_plain_name(meter->name, ".") ||
        !is_printable(meter->unit, sizeof meter->unit) ||
        !is_printable(meter->source, sizeof meter->source) ||
        !is_printable(meter->note, sizeof meter->note))
        return false;
    if (meter->kind > PRONY_COUNTER || meter->quality > PRONY_ESTIMATED || !(meter->scale > 0) ||
        !isfinite(meter->scale + meter->factor + meter->low + meter->high))
        return false;
    return meter->numerator == COLUMN_NONE ||
           (meter->kind == PRONY_GAUGE && is_counter_column(columns, count, meter->numerator) &&
            (meter->denominator == COLUMN_TIME ||
             is_counter_column(columns, count, meter->denominator)));
}

static int check_rings(const struct section *section)
{
    const struct section_header *header = section->copy;
    uint64_t used = descriptions_size(header->ring_count, header->meter_count);
    size_t first = 0;

    for (size_t i = 0; i < header->ring_count; i++) {
        const struct ring_record *ring = &section->rings[i];
        if (ring->meter_count > header->meter_count - first)
            return corrupt("its rings hold more meters than it describes");
        if (ring->capacity < 2 || (ring->capacity & (ring->capacity - 1)) || ring->period_ns < 0 ||
            ring->period_ns > LONGEST_PERIOD)
            return corrupt("a ring has an impossible capacity or period");
        if (ring->offset % SECTION_ALIGNMENT || ring->offset < used ||
            ring->offset > section->size || ring_size(ring) > section->size - ring->offset)
            return corrupt("a ring lies outside its place in the file");
        for (size_t column = 0; column < ring->meter_count; column++)
            if (!is_valid_meter(section->meters + first, ring->meter_count, column))
                return corrupt("a meter's description is malformed");
        used = ring->offset + ring_size(ring);
        first += ring->meter_count;
    }
    return first == header->meter_count ? 0 : corrupt("some of its meters are in no ring");
}

static int compare_names(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static int check_names_differ(const struct section *section)
{
    size_t count = section->copy->meter_count, next = 1;
    const char **names = calloc(count + 1, sizeof *names);
    if (!names)
        return fail_no_memory();
    for (size_t i = 0; i < count; i++)
        names[i] = section->meters[i].name;
    qsort(names, count, sizeof *names, compare_names);
    while (next < count && strcmp(names[next - 1], names[next]) != 0)
        next++;
    free(names);
    return next < count ? corrupt("two of its meters have one name") : 0;
}

/* app.NAME.board may hold only app.NAME.*. */
static int check_namespace(const struct section *section)
{
    if (!starts_with(section->name, "app."))
        return 0;
    char prefix[sizeof section->name];
    text_copy(prefix, sizeof prefix, section->name);
    strrchr(prefix, '.')[1] = '\0';
    for (size_t i = 0; i < section->copy->meter_count; i++)
        if (!starts_with(section->meters[i].name, prefix))
            return fail(-EPERM, "not trusted: an application may not publish %s",
                        section->meters[i].name);
    return 0;
}

static int load_descriptions(struct section *section)
{
    struct section_header header;
    memcpy(&header, section->header, sizeof header);
    if (memcmp(header.magic, SECTION_MAGIC, sizeof header.magic) != 0)
        return fail(-EBADMSG, "not a Prony section, or a corrupt one");
    if (header.version != SECTION_VERSION)
        return fail(-EPROTONOSUPPORT, "format version %u, but this Prony reads version %d",
                    header.version, SECTION_VERSION);
    if (header.file_size > section->size)
        return fail(-EBADMSG, "cut short: %zu of %llu bytes", section->size,
                    (unsigned long long)header.file_size);

    uint64_t size = descriptions_size(header.ring_count, header.meter_count);
    if (header.ring_count > SECTION_MAX_RINGS || header.meter_count > SECTION_MAX_METERS ||
        size > section->size)
        return corrupt("its tables do not fit");

    char *copy = malloc(size);
    if (!copy)
        return fail_no_memory();
    memcpy(copy, section->header, size);
    section->copy = memcpy(copy, &header, sizeof header);
    section->rings = (const struct ring_record *)(copy + descriptions_size(0, 0));
    section->meters = (const struct meter_record *)(copy + descriptions_size(header.ring_count, 0));
    if (descriptions_checksum(section->copy) != header.checksum ||
        !is_printable(header.boot_id, sizeof header.boot_id))
        return corrupt("its descriptions do not match their checksum");

    int status = check_rings(section);
    if (status == 0)
        status = check_names_differ(section);
    return status < 0 ? status : check_namespace(section);
}

static int map_file(struct section *section, int directory_fd, const struct stat *directory)
{
    struct stat file;
    section->fd = openat(directory_fd, section->name,
                         O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    if (section->fd < 0 || fstat(section->fd, &file) < 0)
        return fail_errno("cannot open it");
    int status = section_check_trust(&file, directory);
    if (status < 0)
        return status;
    if ((size_t)file.st_size < sizeof *section->header)
        return fail(-EBADMSG, "cut short: %zu bytes are less than a header", (size_t)file.st_size);
    if (file.st_size > SECTION_MAX_BYTES)
        return fail(-EFBIG, "larger than the limit of 1 GiB");

    void *bytes = mmap(NULL, (size_t)file.st_size, PROT_READ, MAP_SHARED, section->fd, 0);
    if (bytes == MAP_FAILED)
        return fail_errno("cannot map it");
    section->header = bytes;
    section->size = (size_t)file.st_size;
    section->device = file.st_dev;
    section->inode = file.st_ino;
    return 0;
}

static int finish_opening(struct section *section, int status, struct section **result)
{
    if (status == 0)
        status = load_descriptions(section);
    if (status < 0) {
        section_close(section);
        return status;
    }
    section_check_writer(section);
    *result = section;
    return 0;
}

int section_open(int directory_fd, const struct stat *directory, const char *name,
                 struct section **result)
{
    struct section *section = calloc(1, sizeof *section);
    if (!section)
        return fail_no_memory();
    text_copy(section->name, sizeof section->name, name);
    return finish_opening(section, map_file(section, directory_fd, directory), result);
}

int section_adopt(struct section_header *header, struct section **result)
{
    struct section *section = malloc(sizeof *section);
    if (!section)
        return fail_no_memory();
    *section = (struct section){.header = header, .size = header->file_size, .fd = -1};
    return finish_opening(section, 0, result);
}

void section_close(struct section *section)
{
    if (section->fd >= 0) {
        if (section->header)
            munmap(section->header, section->size);
        close(section->fd);
    }
    free(section->copy);
    free(section);
}

bool section_check_writer(struct section *section)
{
    if (section->fd < 0 || section->dead)
        return false;

    char boot_id[BOOT_ID_SIZE];
    read_boot_id(boot_id);
    bool other_boot =
        *boot_id && *section->copy->boot_id && strcmp(boot_id, section->copy->boot_id) != 0;
    /* This only tests for the writer's lock, which needs a descriptor open for writing. */
    struct flock query = {.l_type = F_RDLCK};
    section->dead =
        other_boot || (fcntl(section->fd, F_OFD_GETLK, &query) == 0 && query.l_type == F_UNLCK);
    return section->dead;
}
