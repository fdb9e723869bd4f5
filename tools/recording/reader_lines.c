#include "recording/reader_lines.h"

#include "base/file.h"
#include "recording/reader_cells.h"
#include "util/alloc.h"

#include <fcntl.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zstd.h>

enum { MIB = 1 << 20, CHUNK = 128 << 10, MAX_LINE_BYTES = 4 * MIB };

/* Bytes on their way from one stage to the next. */
struct chunk {
    char bytes[CHUNK];
    size_t start, end;
};

/* The file, then zstd if it is compressed, then iconv if it is UTF-16. */
struct decoder {
    int fd;
    ZSTD_DStream *zstd;
    bool is_wide;
    iconv_t iconv;
    struct chunk stored, plain;
};

static bool begins(const struct chunk *chunk, const char *magic)
{
    return chunk->end >= strlen(magic) && memcmp(chunk->bytes, magic, strlen(magic)) == 0;
}

/* Moves what is left to the front, and returns the room after it. */
static size_t make_room(struct chunk *chunk)
{
    chunk->end -= chunk->start;
    memmove(chunk->bytes, chunk->bytes + chunk->start, chunk->end);
    chunk->start = 0;
    return CHUNK - chunk->end;
}

/* Each stage returns the bytes that it added, 0 at the end, or a negative errno. */
static ssize_t fill_stored(struct lines *lines)
{
    struct chunk *stored = &lines->decoder->stored;
    size_t room = make_room(stored), before = stored->end;
    for (ssize_t got = 1; room && got; room -= (size_t)got, stored->end += (size_t)got)
        if ((got = read(lines->decoder->fd, stored->bytes + stored->end, room)) < 0)
            return fail_errno("cannot read %s", lines->name);
    return (ssize_t)(stored->end - before);
}

static ssize_t fill_plain(struct lines *lines)
{
    struct decoder *decoder = lines->decoder;
    struct chunk *stored = &decoder->stored, *plain = &decoder->plain;
    ZSTD_outBuffer out = {.size = make_room(plain)};
    out.dst = plain->bytes + plain->end;
    for (bool more = true; more && out.pos == 0;) {
        ssize_t got = stored->start < stored->end ? 1 : fill_stored(lines);
        if (got < 0)
            return got;
        more = got > 0;
        ZSTD_inBuffer in = {stored->bytes + stored->start, stored->end - stored->start, 0};
        if (decoder->zstd) {
            size_t wanted = ZSTD_decompressStream(decoder->zstd, &out, &in);
            if (ZSTD_isError(wanted))
                return fail(-EINVAL, "%s is damaged after line %zu: %s", lines->name, lines->number,
                            ZSTD_getErrorName(wanted));
            if (in.pos || out.pos)
                lines->truncated = wanted > 0;
        } else {
            in.pos = out.pos = in.size < out.size ? in.size : out.size;
            memcpy(out.dst, in.src, out.pos);
        }
        stored->start += in.pos;
    }
    plain->end += out.pos;
    return (ssize_t)out.pos;
}

/* Adds at most 2 * CHUNK bytes. */
static ssize_t fill_text(struct lines *lines)
{
    struct chunk *plain = &lines->decoder->plain;
    char *const first = lines->buffer + lines->end, *to = first;
    for (ssize_t got = 1; got > 0;) {
        char *from = plain->bytes + plain->start;
        size_t left = plain->end - plain->start, room = 2 * CHUNK;
        if (!lines->decoder->is_wide) {
            to = mempcpy(to, from, left);
            left = 0;
        } else if (iconv(lines->decoder->iconv, &from, &left, &to, &room) == (size_t)-1 &&
                   errno == EILSEQ) {
            return fail(-EINVAL, "%s begins as UTF-16, but does not go on so", lines->name);
        }
        plain->start = plain->end - left;
        if (to > first)
            break;
        if ((got = fill_plain(lines)) < 0)
            return got;
    }
    return to - first;
}

static int choose_encoding(struct lines *lines)
{
    struct decoder *decoder = lines->decoder;
    struct chunk *plain = &decoder->plain;
    const char *bytes = plain->bytes;
    if (begins(plain, "PK\3\4") || begins(plain, "\xd0\xcf\x11\xe0"))
        return fail(-EINVAL, "%s is a workbook or a zip file; save it as CSV", lines->name);
    if (begins(plain, "\x1f\x8b"))
        return fail(-EINVAL, "%s is gzip, and only zstd is read; pipe it from zcat to 'view -'",
                    lines->name);

    bool marked = begins(plain, "\xff\xfe") || begins(plain, "\xfe\xff");
    bool unmarked = plain->end >= 4 && !bytes[0] != !bytes[1] && !bytes[0] == !bytes[2] &&
                    !bytes[1] == !bytes[3];
    plain->start = marked ? 2 : begins(plain, "\xef\xbb\xbf") ? 3 : 0;
    if (!marked && !unmarked)
        return memchr(bytes, 0, plain->end < 64 ? plain->end : 64)
                   ? fail(-EINVAL, "%s is not text", lines->name)
                   : 0;

    decoder->iconv = iconv_open("UTF-8", !bytes[0] || bytes[0] == '\xfe' ? "UTF-16BE" : "UTF-16LE");
    decoder->is_wide = (intptr_t)decoder->iconv != -1;
    return decoder->is_wide ? 0 : fail_errno("cannot read the UTF-16 of %s", lines->name);
}

int lines_open(struct lines *lines, const char *path)
{
    bool is_input = strcmp(path, "-") == 0;
    struct decoder *decoder = must(calloc(1, sizeof *decoder));
    *lines = (struct lines){
        .name = is_input ? "standard input" : path,
        .decoder = decoder,
        .buffer = must(malloc(MAX_LINE_BYTES + 2 * CHUNK + 1)),
    };
    lines->buffer[0] = '\0';
    decoder->fd = is_input ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (decoder->fd < 0)
        return fail_errno("cannot read %s", lines->name);

    ssize_t got = fill_stored(lines);
    if (begins(&decoder->stored, "\x28\xb5\x2f\xfd"))
        decoder->zstd = must(ZSTD_createDStream());
    if (got > 0)
        got = fill_plain(lines);
    return got < 0 ? (int)got : choose_encoding(lines);
}

void lines_close(struct lines *lines)
{
    if (lines->decoder->is_wide)
        iconv_close(lines->decoder->iconv);
    ZSTD_freeDStream(lines->decoder->zstd);
    file_close(&lines->decoder->fd);
    free(lines->decoder);
    free(lines->buffer);
}

/* The first line end outside quotes, or else the terminator. A quote opens only a whole cell. */
static char *find_line_end(char *line, bool *quoted)
{
    *quoted = false;
    for (char *at = line;; at++) {
        at += strcspn(at, *quoted ? "\"" : "\"\r\n");
        if (*at != '"')
            return at;
        if (*quoted && at[1] == '"')
            at++;
        else
            *quoted = !*quoted && (at == line || strchr(",;\t", at[-1]));
    }
}

static struct line_shape shape_of(const char *line, const char *end)
{
    const char *delimiter = DELIMITERS " ", *last_cell = line;
    while (delimiter[1] && !memchr(line, *delimiter, (size_t)(end - line)))
        delimiter++;
    struct line_shape shape = {.has_return = *end == '\r'};
    for (const char *at = line; at < end; at++) {
        if (*at == *delimiter && (*at != ' ' || at[1] != ' ')) {
            shape.delimiters++;
            last_cell = at + 1;
        }
    }
    if (strspn(last_cell, "0123456789.-\" ") > 0)
        shape.last_width = (size_t)(end - last_cell);
    return shape;
}

/* Called before the line is returned, since the caller may modify it. */
static void note_last_whole_line(struct lines *lines)
{
    const char *end = memrchr(lines->buffer, '\n', lines->end);
    if (!end && !(end = memrchr(lines->buffer, '\r', lines->end)))
        return;
    const char *before = memrchr(lines->buffer, *end, (size_t)(end - lines->buffer));
    const char *line = before ? before + 1 : lines->buffer;
    lines->shape = shape_of(line, end - (end > line && end[-1] == '\r'));
}

/* An editor may drop the last line end, and so may a crash, along with cells or digits. Carriage
 * returns show that the file has been through an editor. */
static bool looks_partial(const struct lines *lines, const char *line, const char *end)
{
    struct line_shape ours = shape_of(line, end), usual = lines->shape;
    if (lines->truncated || ours.delimiters < usual.delimiters)
        return true;
    return !usual.has_return &&
           (usual.last_width ? ours.last_width < usual.last_width : ours.last_width > 0);
}

static int refill(struct lines *lines)
{
    lines->end -= lines->start;
    memmove(lines->buffer, lines->buffer + lines->start, lines->end);
    lines->start = 0;
    if (lines->end > MAX_LINE_BYTES)
        return fail(-E2BIG, "%s: line %zu is over the limit of %d MiB, or has an unclosed quote",
                    lines->name, lines->number + 1, MAX_LINE_BYTES / MIB);
    ssize_t got = fill_text(lines);
    if (got < 0)
        return (int)got;

    /* A machine that crashed can leave zeros where the last of the file should be. */
    size_t length = strnlen(lines->buffer + lines->end, (size_t)got);
    lines->truncated |= length < (size_t)got;
    lines->at_eof = got == 0 || length < (size_t)got;
    lines->end += length;
    lines->buffer[lines->end] = '\0';
    note_last_whole_line(lines);
    return 0;
}

int lines_next(struct lines *lines, char **line)
{
    bool quoted;
    char *end = find_line_end(lines->buffer + lines->start, &quoted);
    /* The byte after a line's end tells CR from CRLF. */
    while (!lines->at_eof && end + 1 >= lines->buffer + lines->end) {
        int result = refill(lines);
        if (result < 0)
            return result;
        end = find_line_end(lines->buffer, &quoted);
    }
    if (lines->start == lines->end)
        return 0;

    lines->number++;
    *line = lines->buffer + lines->start;
    if (quoted && strpbrk(*line, "\r\n"))
        return fail(-EINVAL, "%s: line %zu has an unclosed quote", lines->name, lines->number);
    lines->unterminated = !*end;
    lines->is_partial = lines->unterminated && looks_partial(lines, *line, end);
    lines->start = (size_t)(end - lines->buffer) + !!*end + (*end == '\r' && end[1] == '\n');
    *end = '\0';
    return 1;
}

const char *lines_ahead(const struct lines *lines)
{
    return lines->buffer + lines->start;
}
