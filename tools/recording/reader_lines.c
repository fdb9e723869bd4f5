#include "recording/reader_lines.h"

#include "base/text_file.h"
#include "recording/reader_cells.h"
#include "util/alloc.h"
#include "util/libarchive.h"

#include <stdlib.h>
#include <string.h>
#include <zstd.h>

enum { MIB = 1 << 20, CHUNK = 128 << 10, MAX_LINE_BYTES = 4 * MIB, MAX_QUOTED_LINES = 100 };

/* libarchive could read zstd too, but drops the last rows of a file whose logger was killed. */
struct decoder {
    FILE *file;
    struct archive *archive;
    ZSTD_DStream *zstd;
    ZSTD_inBuffer input;
    struct text_decoder text;
    size_t held; /* in `plain` */
    char plain[CHUNK], compressed[CHUNK];
};

static bool begins(const struct decoder *decoder, const char *magic)
{
    return decoder->held >= strlen(magic) && memcmp(decoder->plain, magic, strlen(magic)) == 0;
}

static int fail_damaged(const struct lines *lines, const char *cause)
{
    return fail(-EINVAL, "%s is damaged after line %zu: %s", lines->name, lines->number,
                cause ? cause : "cannot decompress it");
}

/* Each stage returns the bytes that it has for the next, 0 at the end, or a negative errno. */
static ssize_t read_file(struct lines *lines, char *bytes, size_t room)
{
    size_t size = fread(bytes, 1, room, lines->decoder->file);
    return ferror(lines->decoder->file) ? fail_errno("cannot read %s", lines->name) : (ssize_t)size;
}

static ssize_t fill_input(struct lines *lines)
{
    ZSTD_inBuffer *in = &lines->decoder->input;
    if (in->pos < in->size)
        return (ssize_t)(in->size - in->pos);
    ssize_t got = read_file(lines, lines->decoder->compressed, CHUNK);
    *in = (ZSTD_inBuffer){in->src, got > 0 ? (size_t)got : 0, 0};
    return got;
}

static la_ssize_t feed_archive(struct archive *archive, void *lines, const void **bytes)
{
    (void)archive;
    ZSTD_inBuffer *in = &((struct lines *)lines)->decoder->input;
    ssize_t got = fill_input(lines);
    *bytes = in->src;
    in->pos = in->size;
    return got;
}

static ssize_t read_zstd(struct lines *lines, ZSTD_outBuffer out)
{
    for (ssize_t got = 1; got > 0 && out.pos == 0;) {
        if ((got = fill_input(lines)) < 0)
            return got;
        size_t wanted = ZSTD_decompressStream(lines->decoder->zstd, &out, &lines->decoder->input);
        if (ZSTD_isError(wanted))
            return fail_damaged(lines, ZSTD_getErrorName(wanted));
        if (got || out.pos)
            lines->truncated = wanted > 0;
    }
    return (ssize_t)out.pos;
}

static ssize_t fill_plain(struct lines *lines)
{
    struct decoder *decoder = lines->decoder;
    ZSTD_outBuffer out = {decoder->plain + decoder->held, CHUNK - decoder->held, 0};
    ssize_t got;
    if (!decoder->archive)
        got = decoder->zstd ? read_zstd(lines, out) : read_file(lines, out.dst, out.size);
    else if ((got = la.archive_read_data(decoder->archive, out.dst, out.size)) < 0)
        return fail_damaged(lines, la.archive_error_string(decoder->archive));
    decoder->held += got > 0 ? (size_t)got : 0;
    return got;
}

static ssize_t fill_text(struct lines *lines)
{
    struct decoder *decoder = lines->decoder;
    for (;;) {
        ssize_t got =
            text_decode(&decoder->text, decoder->plain, &decoder->held, lines->buffer + lines->end);
        if (got != 0 || (got = fill_plain(lines)) <= 0)
            return got;
    }
}

static int open_archive(struct lines *lines)
{
    if (libarchive_load() < 0)
        return fail(-ELIBACC, "%s is compressed: %s", lines->name, error_text());
    struct archive *archive = lines->decoder->archive = must(la.archive_read_new());
    struct archive_entry *entry;
    la.archive_read_support_filter_gzip(archive);
    la.archive_read_support_filter_xz(archive);
    la.archive_read_support_filter_bzip2(archive);
    la.archive_read_support_format_raw(archive);
    la.archive_read_support_format_empty(archive);
    int result = la.archive_read_open(archive, lines, NULL, feed_archive, NULL);
    if (!result && (result = la.archive_read_next_header(archive, &entry)) == ARCHIVE_EOF)
        return fail(-ENODATA, "%s is empty", lines->name);
    return result == ARCHIVE_OK ? 0 : fail_damaged(lines, la.archive_error_string(archive));
}

int lines_open(struct lines *lines, const char *path)
{
    bool is_input = strcmp(path, "-") == 0;
    struct decoder *decoder = must(calloc(1, sizeof *decoder));
    *lines = (struct lines){
        .name = decoder->text.name = is_input ? "standard input" : path,
        .decoder = decoder,
        .buffer = must(calloc(1, MAX_LINE_BYTES + TEXT_MAX_GROWTH * CHUNK + 1)),
    };
    if (!(decoder->file = is_input ? stdin : fopen(path, "re")))
        return fail_errno("cannot read %s", lines->name);

    ssize_t got = fill_plain(lines);
    if (begins(decoder, "PK\3\4") || begins(decoder, "\xd0\xcf\x11\xe0"))
        return fail(-EINVAL, "%s is a workbook or a zip file; save it as CSV", lines->name);
    if (begins(decoder, "\x28\xb5\x2f\xfd"))
        decoder->zstd = must(ZSTD_createDStream());
    else if (!begins(decoder, "\x1f\x8b") && !begins(decoder, "\3757zXZ") &&
             !begins(decoder, "BZh"))
        return got < 0 ? (int)got : 0;
    memcpy(decoder->compressed, decoder->plain, decoder->held);
    decoder->input = (ZSTD_inBuffer){decoder->compressed, decoder->held, 0};
    decoder->held = 0;
    return decoder->zstd ? 0 : open_archive(lines);
}

void lines_close(struct lines *lines)
{
    if (lines->decoder->archive)
        la.archive_free(lines->decoder->archive);
    ZSTD_freeDStream(lines->decoder->zstd);
    if (lines->decoder->file && lines->decoder->file != stdin)
        fclose(lines->decoder->file);
    free(lines->decoder);
    free(lines->buffer);
}

/* The quote that closes a cell; the terminator if more text may have it; or NULL for a stray quote,
 * which must not swallow the rows after it. */
static char *find_closing_quote(char *open, bool at_eof)
{
    size_t line_ends = 0;
    for (char *at = open + 1; line_ends < MAX_QUOTED_LINES; at++) {
        at += strcspn(at, "\"\r\n");
        if (!*at)
            return at_eof ? NULL : at;
        if (*at != '"')
            line_ends++;
        else if (at[1] == '"')
            at++;
        else
            return !line_ends || strchr(DELIMITERS "\r\n", at[1]) ? at : NULL;
    }
    return NULL;
}

/* The first line end outside quotes, or else the terminator. A quote opens only a whole cell. */
static char *find_line_end(char *line, bool at_eof)
{
    for (char *at = line;; at++) {
        at += strcspn(at, "\"\r\n");
        if (*at != '"')
            return at;
        char *close = at == line || strchr(",;\t", at[-1]) ? find_closing_quote(at, at_eof) : NULL;
        if (close && !*(at = close))
            return at;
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

/* Replaces each run of zeros in the new text by one mark, and returns the text's length. */
static size_t mark_zeros(struct lines *lines, size_t size)
{
    char *text = lines->buffer + lines->end;
    size_t length = strnlen(text, size);
    lines->has_zeros |= length < size;
    for (size_t i = length; i < size; i++)
        if (text[i] || length == 0 || text[length - 1] != ZEROS_MARK)
            text[length++] = text[i] ? text[i] : ZEROS_MARK;
    return length;
}

static int refill(struct lines *lines)
{
    lines->end -= lines->start;
    memmove(lines->buffer, lines->buffer + lines->start, lines->end);
    lines->start = 0;
    if (lines->end > MAX_LINE_BYTES)
        return fail(-E2BIG, "%s: line %zu is over the limit of %d MiB", lines->name,
                    lines->number + 1, MAX_LINE_BYTES / MIB);
    ssize_t got = fill_text(lines);
    if (got < 0)
        return (int)got;

    size_t length = strnlen(lines->buffer + lines->end, (size_t)got);
    if (length < (size_t)got && lines->number == 0 && lines->end + length < 64 &&
        !memchr(lines->buffer, '\n', lines->end + length))
        return fail(-EINVAL, "%s is not text", lines->name);
    lines->at_eof = got == 0;
    lines->end += mark_zeros(lines, (size_t)got);
    lines->buffer[lines->end] = '\0';
    note_last_whole_line(lines);
    return 0;
}

int lines_next(struct lines *lines, char **line)
{
    char *end = find_line_end(lines->buffer + lines->start, lines->at_eof);
    /* The byte after a line's end tells CR from CRLF. */
    while (!lines->at_eof &&
           (end + 1 >= lines->buffer + lines->end || (lines->number == 0 && lines->end < MIB))) {
        int result = refill(lines);
        if (result < 0)
            return result;
        end = find_line_end(lines->buffer, lines->at_eof);
    }
    if (lines->start == lines->end)
        return 0;

    lines->number++;
    *line = lines->buffer + lines->start;
    lines->unterminated = !*end;
    lines->is_partial = lines->unterminated && looks_partial(lines, *line, end);
    lines->start = (size_t)(end - lines->buffer) + !!*end + (*end == '\r' && end[1] == '\n');
    *end = '\0';
    return 1;
}

size_t lines_whole_length(const struct lines *lines, size_t at_most)
{
    size_t end = lines->end - lines->start > at_most ? lines->start + at_most : lines->end;
    bool is_whole = lines->at_eof && end == lines->end;
    while (!is_whole && end > lines->start && !strchr("\r\n", lines->buffer[end - 1]))
        end--;
    return end - lines->start;
}

const char *lines_ahead(const struct lines *lines)
{
    return lines->buffer + lines->start;
}
