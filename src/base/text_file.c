#include "base/text_file.h"

#include "base/array.h"
#include "base/shared_library.h"
#include "base/text.h"

#include <iconv.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unicode/ucsdet.h>

#define BYTE_ORDER_MARK "\ufeff"
#define SYMBOL(name)    {LIBRARY_NAME(name), &icu.name},
#define ICU_DETECTOR(X) X(ucsdet_open) X(ucsdet_setText) X(ucsdet_detect) X(ucsdet_close)
#define ICU_MATCH(X)    X(ucsdet_getName) X(ucsdet_getConfidence)

/* ICU's guess at an 8-bit code page is not used: a table's header has too few letters for it. */
static int detect_encoding(struct text_decoder *decoder, const char *bytes, size_t size)
{
    enum { NO_EVIDENCE = 10 };
    struct {
        ICU_DETECTOR(LIBRARY_POINTER) ICU_MATCH(LIBRARY_POINTER)
    } icu;
    const struct library_symbol symbols[] = {ICU_DETECTOR(SYMBOL) ICU_MATCH(SYMBOL)};
    if (shared_library_load("libicui18n.so." U_ICU_VERSION_SHORT, "libicu" U_ICU_VERSION_SHORT,
                            symbols, LENGTH(symbols)) < 0)
        return fail(-ELIBACC, "%s is not UTF-8: %s", decoder->name, error_text());

    UErrorCode error = U_ZERO_ERROR;
    UCharsetDetector *detector = icu.ucsdet_open(&error);
    icu.ucsdet_setText(detector, bytes, (int32_t)size, &error);
    const UCharsetMatch *match = icu.ucsdet_detect(detector, &error);
    const char *name = match ? icu.ucsdet_getName(match, &error) : "";
    bool wide =
        starts_with(name, "UTF-16") && icu.ucsdet_getConfidence(match, &error) > NO_EVIDENCE;
    text_copy(decoder->encoding, sizeof decoder->encoding, wide ? name : "WINDOWS-1252");
    icu.ucsdet_close(detector);
    return 0;
}

/* Most input is ASCII, which iconv would take much longer to copy. */
static bool is_ascii(const char *bytes, size_t size)
{
    unsigned char bits = 0;
    size_t blocks = size & ~(size_t)63; /* so that the first loop is vectorised */
    for (size_t i = 0; i < blocks; i++)
        bits |= (unsigned char)bytes[i];
    for (size_t i = blocks; i < size; i++)
        bits |= (unsigned char)bytes[i];
    return bits < 0x80;
}

static int convert(const struct text_decoder *decoder, char **from, size_t *left, char **to)
{
    const char *encoding = *decoder->encoding ? decoder->encoding : "UTF-8";
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return fail_errno("cannot decode the %s of %s", encoding, decoder->name);
    size_t room = TEXT_MAX_GROWTH * *left;
    bool invalid;
    while ((invalid = iconv(converter, from, left, to, &room) == (size_t)-1 && errno == EILSEQ) &&
           !starts_with(encoding, "UTF")) {
        *to = mempcpy(*to, "\ufffd", TEXT_MAX_GROWTH); /* a byte that the code page leaves out */
        ++*from, --*left;
    }
    iconv_close(converter);
    return invalid ? fail(-EILSEQ, "%s is not valid %s; save it as UTF-8", decoder->name, encoding)
                   : 0;
}

ssize_t text_decode(struct text_decoder *decoder, char *bytes, size_t *size, char *text)
{
    char *from = bytes, *to = text;
    size_t given = *size;
    int status = 0;
    if (!decoder->started && given >= 2 && memchr(bytes, 0, 2)) {
        status = -EILSEQ; /* valid UTF-8, but no text starts so */
    } else if (!starts_with(decoder->encoding, "UTF-16") && is_ascii(bytes, given)) {
        to = mempcpy(to, bytes, given);
        *size = 0;
    } else {
        status = convert(decoder, &from, size, &to);
    }
    if (status == -EILSEQ && !*decoder->encoding &&
        (status = detect_encoding(decoder, bytes, given)) == 0)
        status = convert(decoder, &from, size, &to);
    memmove(bytes, from, *size);

    size_t length = (size_t)(to - text), mark = strlen(BYTE_ORDER_MARK);
    if (!decoder->started && length >= mark && memcmp(text, BYTE_ORDER_MARK, mark) == 0)
        memmove(text, text + mark, length -= mark);
    decoder->started |= *size < given;
    return status < 0 ? status : (ssize_t)length;
}

static int read_text(FILE *file, const char *path, size_t max_mib, char **text, size_t *size)
{
    struct text_decoder decoder = {.name = path};
    char bytes[16 << 10];
    size_t capacity = 0;
    for (size_t held = 0, got; (got = fread(bytes + held, 1, sizeof bytes - held, file)) > 0;) {
        held += got;
        size_t needed = *size + TEXT_MAX_GROWTH * held + 1;
        char *larger = needed > capacity ? realloc(*text, capacity = 2 * needed) : *text;
        if (!larger)
            return fail(-ENOMEM, "cannot read %s: out of memory", path);
        *text = larger;
        ssize_t length = text_decode(&decoder, bytes, &held, *text + *size);
        if (length < 0)
            return (int)length;
        (*text)[ *size += (size_t)length] = '\0';
        if (*size > max_mib << 20)
            return fail(-EFBIG, "%s is larger than the limit of %zu MiB", path, max_mib);
    }
    if (ferror(file))
        return fail_errno("cannot read %s", path);
    return *size == 0 ? fail(-ENODATA, "%s is empty", path) : 0;
}

int text_file_read(const char *path, size_t max_mib, char **text, size_t *size)
{
    *text = NULL;
    *size = 0;
    FILE *file = fopen(path, "re");
    if (!file)
        return fail_errno("cannot read %s", path);
    int status = read_text(file, path, max_mib, text, size);
    fclose(file);
    return status;
}
