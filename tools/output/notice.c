#include "output/notice.h"

#include "output/table.h"

#include <stdarg.h>
#include <string.h>

static const char *command_name;

void notice_as(const char *command)
{
    command_name = command;
}

void notice(const char *format, ...)
{
    char text[4 * ERROR_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);

    print_styled(stderr, NULL, "prony%s%s: %s\n", command_name ? " " : "",
                 command_name ? command_name : "", text);
}

void print_wrapped(FILE *stream, const char *style, const char *text)
{
    struct table_column columns[] = {{NULL, ALIGN_WRAP, .style = style}};
    struct text_table table = STREAMED_TABLE(stream, 0, columns);
    TABLE_ADD_ROW(&table, text);
}

void print_paragraph(FILE *stream, int margin, const char *style, const char *label,
                     const char *text)
{
    struct table_column columns[] = {{NULL, ALIGN_LEFT, (int)strlen(label), style},
                                     {NULL, ALIGN_WRAP}};
    struct text_table table = STREAMED_TABLE(stream, margin, columns);
    table.gap = 1;
    TABLE_ADD_ROW(&table, label, text);
}

void print_warning(FILE *stream, int margin, const char *text)
{
    print_paragraph(stream, margin, SGR_WARNING, "warning:", text);
}

void print_warnings(FILE *stream, int margin, const json_t *warnings)
{
    for (size_t i = 0; i < json_array_size(warnings); i++)
        print_warning(stream, margin, json_string_value(json_array_get(warnings, i)));
}
