#include "capture/tarball.h"

#include "base/array.h"
#include "base/error.h"
#include "base/shared_library.h"
#include "base/text.h"

#include <assert.h>
#include <string.h>
#include <tar.h>
#include <time.h>
#include <unistd.h>

enum { BLOCK_SIZE = 512, LONG_NAME_TYPE = 'L' };

/* GNU's format, which differs from ustar in having room for any name. Numbers are octal text. */
struct header {
    char name[100], mode[8], owner[8], group[8], size[12], time[12], checksum[8], type;
    char target[100], magic[8], unused[247];
};
static_assert(sizeof(struct header) == BLOCK_SIZE, "a header is one block");

static struct {
    struct gzFile_s *(*open)(int fd, const char *mode);
    int (*write)(struct gzFile_s *stream, const void *data, unsigned size);
    int (*close)(struct gzFile_s *stream);
} zlib;

int tarball_open(struct tarball *tarball, const char *path)
{
    const struct library_symbol symbols[] = {
        {"gzdopen", &zlib.open}, {"gzwrite", &zlib.write}, {"gzclose", &zlib.close}};
    *tarball = (struct tarball){0};
    int status;
    if ((status = shared_library_load("libz.so.1", "zlib1g", symbols, LENGTH(symbols))) < 0 ||
        (status = output_open(&tarball->output, path, NULL)) < 0)
        return status;

    if (!(tarball->stream = zlib.open(dup(fileno(tarball->output.stream)), "wb"))) {
        status = fail_errno("cannot write %s", tarball->output.name);
        output_abandon(&tarball->output);
        return status;
    }
    output_begin(&tarball->output);
    return 0;
}

static void put(struct tarball *tarball, const void *data, size_t size)
{
    if (tarball->status == 0 && size > 0 && zlib.write(tarball->stream, data, (unsigned)size) <= 0)
        tarball->status = negative_errno();
}

static void put_padded(struct tarball *tarball, const void *data, size_t size)
{
    static const char zeros[BLOCK_SIZE];
    put(tarball, data, size);
    put(tarball, zeros, -size % BLOCK_SIZE);
}

static void put_header(struct tarball *tarball, struct header *header, mode_t mode, size_t size)
{
    text_format(header->mode, sizeof header->mode, "%07o", mode);
    text_format(header->owner, sizeof header->owner, "%07o", 0U);
    text_format(header->group, sizeof header->group, "%07o", 0U);
    text_format(header->size, sizeof header->size, "%011zo", size);
    text_format(header->time, sizeof header->time, "%011llo", (unsigned long long)time(NULL));
    text_copy(header->magic, sizeof header->magic, TMAGIC "  ");

    unsigned sum = 0;
    memset(header->checksum, ' ', sizeof header->checksum);
    for (size_t i = 0; i < sizeof *header; i++)
        sum += ((const unsigned char *)header)[i];
    text_format(header->checksum, sizeof header->checksum, "%06o", sum);
    put(tarball, header, sizeof *header);
}

static void put_entry(struct tarball *tarball, struct header *header, const char *path, mode_t mode,
                      size_t size)
{
    const char *name = path + strspn(path, "/");
    if (!text_copy(header->name, sizeof header->name, name)) {
        struct header preface = {.name = "././@LongLink", .type = LONG_NAME_TYPE};
        put_header(tarball, &preface, 0, strlen(name) + 1);
        put_padded(tarball, name, strlen(name) + 1);
    }
    put_header(tarball, header, mode, size);
}

void tarball_add_file(struct tarball *tarball, const char *path, const char *text, mode_t mode)
{
    put_entry(tarball, &(struct header){.type = REGTYPE}, path, mode, strlen(text));
    put_padded(tarball, text, strlen(text));
    tarball->files++;
}

void tarball_add_link(struct tarball *tarball, const char *path, const char *target)
{
    struct header header = {.type = SYMTYPE};
    if (text_copy(header.target, sizeof header.target, target))
        put_entry(tarball, &header, path, 0777, 0);
}

int tarball_close(struct tarball *tarball)
{
    static const char end_mark[2 * BLOCK_SIZE];
    put(tarball, end_mark, sizeof end_mark);
    if (zlib.close(tarball->stream) != 0 && tarball->status == 0)
        tarball->status = negative_errno();
    if (tarball->status == 0)
        return output_close(&tarball->output);
    output_abandon(&tarball->output);
    return as_failure(error_set_system(tarball->status, "cannot write %s", tarball->output.name));
}
