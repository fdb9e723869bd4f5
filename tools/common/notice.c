#include "common/notice.h"

#include "common/style.h"

#include <stdarg.h>

static const char *speaker;

void notice_as(const char *command)
{
    speaker = command;
}

void notice(const char *format, ...)
{
    char text[4 * ERROR_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    fprintf(stderr, "prony%s%s: ", speaker ? " " : "", speaker ? speaker : "");
    print_inert(stderr, text);
    fputc('\n', stderr);
}

void print_warning(FILE *stream, int margin, const char *text)
{
    const struct palette *palette = palette_for(stream);
    fprintf(stream, "%*s%swarning:%s ", margin, "", palette->warning, palette->reset);
    print_wrapped(stream, (size_t)margin + sizeof "warning:", text);
}
