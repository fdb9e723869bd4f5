#include "base/utf8.h"

#include <locale.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <wchar.h>

static size_t decode(const char *text, uint32_t *code)
{
    static const uint32_t smallest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    if ((*code = bytes[0]) < 0x80)
        return 1;
    size_t length = (size_t)__builtin_clz(~(*code << 24));
    if (length < 2 || length > 4)
        return 0;

    *code &= 0x7fU >> length;
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (bytes[i] & 0x3f);
    }
    bool surrogate = *code >= 0xd800 && *code <= 0xdfff;
    return *code >= smallest[length] && *code <= 0x10ffff && !surrogate ? length : 0;
}

size_t utf8_length(const char *text)
{
    return decode(text, &(uint32_t){0});
}

size_t utf8_control_length(const char *text)
{
    uint32_t code;
    size_t length = decode(text, &code);
    return code < ' ' || (code >= 0x7f && code < 0xa0) ? length : 0;
}

char *utf8_sanitize(char *text)
{
    char *to = text;
    for (const char *from = text; *from;) {
        size_t length = utf8_length(from);
        if (length && !utf8_control_length(from))
            to = (char *)memmove(to, from, length) + length;
        else
            *to++ = '?';
        from += length ? length : 1;
    }
    *to = '\0';
    return text;
}

/* wcwidth() knows only the characters of the thread's locale. */
static int width_of(uint32_t code)
{
    locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
    if (!unicode)
        return 1;
    locale_t before = uselocale(unicode);
    int width = wcwidth((wchar_t)code);
    freelocale(uselocale(before));
    return width < 0 ? 1 : width;
}

int utf8_width(const char *text, size_t size)
{
    int width = 0;
    for (size_t at = 0, length; at < size; at += length ? length : 1) {
        uint32_t code;
        length = decode(text + at, &code);
        width += length > 1 ? width_of(code) : 1;
    }
    return width;
}
