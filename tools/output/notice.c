#include "output/notice.h"

#include "output/format.h"

#include <stdarg.h>
#include <string.h>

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
    print_sanitized(stderr, text);
    fputc('\n', stderr);
}

void print_paragraph(FILE *stream, int margin, const char *colour, const char *label,
                     const char *text)
{
    fprintf(stream, "%*s%s%s%s ", margin, "", colour, label, palette_for(stream)->reset);
    print_wrapped(stream, (size_t)margin + strlen(label) + 1, text);
}

void print_warning(FILE *stream, int margin, const char *text)
{
    print_paragraph(stream, margin, palette_for(stream)->warning, "warning:", text);
}
