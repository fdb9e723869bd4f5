#include "output/table.h"

#include "util/alloc.h"

#include <stdarg.h>

struct text_table table_new(FILE *stream, int margin, const struct table_column *columns,
                            size_t count, bool is_streamed)
{
    return (struct text_table){stream,
                               columns,
                               count,
                               margin,
                               .gap = 2,
                               .line_width = (int)line_width(stream),
                               .has_colour = uses_colour(stream),
                               .is_streamed = is_streamed};
}

void table_print(struct text_table *table)
{
    if (table_finish(table) < 0)
        out_of_memory();
}

struct text_table report_table(FILE *stream)
{
    static const struct table_column columns[] = {
        {0}, {NULL, ALIGN_RIGHT, 11, SGR_BOLD}, {0}, {NULL, ALIGN_WRAP}};
    return TABLE(stream, 2, columns);
}

void table_add_figure(struct text_table *table, const char *label, const struct figure *figure,
                      const char *remark_format, ...)
{
    if (!figure)
        return;
    char remark[ERROR_TEXT_SIZE];
    va_list arguments;
    va_start(arguments, remark_format);
    vsnprintf(remark, sizeof remark, remark_format, arguments);
    va_end(arguments);

    TABLE_ADD_CELLS(table, label, format_figure(figure).text);
    if (figure->deviation > 0 && figure->value > 0)
        table_add_cell(table, NULL, "+-%.1f%%", 100 * figure->deviation / figure->value);
    else
        TABLE_ADD_CELLS(table, "");
    TABLE_ADD_ROW(table, remark);
}

void figures_print(FILE *stream, const struct figures *figures)
{
    static const struct table_column columns[] = {{0}, {NULL, ALIGN_RIGHT}, {.style = SGR_DIM}};
    struct text_table table = TABLE(stream, 0, columns);
    for (size_t i = 0; i < figures->count; i++) {
        const struct figure *figure = &figures->items[i];
        const struct meter_record *record = &figure->record;
        struct value_text range = format_range(figure);
        const char *remark = *range.text ? range.text : record->note;
        TABLE_ADD_CELLS(&table, record->name, format_figure(figure).text);
        table_add_cell(&table, NULL, "%s, %s%s%s", record->source, quality_name(record->quality),
                       *remark ? ", " : "", remark);
        table_end_row(&table);
    }
    table_print(&table);
}
