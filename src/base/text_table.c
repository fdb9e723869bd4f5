#include "base/text_table.h"

#include "base/array.h"
#include "base/utf8.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

struct table_cell {
    char *text;
    const char *style;
};

/* Prints words from `column`, where the cursor is, going on at that column on each new line. */
static void wrap_text(FILE *stream, int column, int line_width, const char *text)
{
    int at = column;
    for (size_t length; (length = strcspn(text, " ")) || *text; text += length + !!text[length]) {
        int width = utf8_width(text, length);
        if (at > column && at + 1 + width >= line_width) {
            fprintf(stream, "\n%*s", column, "");
            at = column;
        }
        fprintf(stream, "%s%.*s", at > column ? " " : "", (int)length, text);
        at += (at > column) + width;
    }
}

static int width_of(const char *text)
{
    return text ? utf8_width(text, strlen(text)) : 0;
}

static void end_line(struct text_table *table)
{
    fputc('\n', table->stream);
    table->cursor = table->start = table->overflow = 0;
}

static void print_cell(struct text_table *table, const struct table_column *column, int width,
                       struct table_cell cell)
{
    int heading_width = width_of(column->heading);
    width = column->alignment == ALIGN_NONE ? 0 : MAX(width, MAX(column->min_width, heading_width));
    int text_width = width_of(cell.text), spare = MAX(width - text_width, 0);
    int at = table->start + (column->alignment == ALIGN_RIGHT ? spare : 0);
    bool wraps = column->alignment == ALIGN_WRAP, is_styled = table->has_colour && cell.style;
    if (*cell.text) {
        if (wraps && table->overflow > 0) {
            at -= table->overflow;
            end_line(table);
        }
        fprintf(table->stream, "%*s%s", table->cursor ? at - table->cursor : table->margin + at, "",
                is_styled ? cell.style : "");
        if (wraps)
            wrap_text(table->stream, table->margin + at, table->line_width, cell.text);
        else
            fputs(cell.text, table->stream);
        fputs(is_styled ? SGR_RESET : "", table->stream);
        table->cursor = at + text_width;
    }
    table->start += text_width + spare + table->gap;
    table->overflow += text_width + spare - width;
}

void table_add_cell(struct text_table *table, const char *style, const char *format, ...)
{
    const struct table_column *column = &table->columns[table->next_column++];
    struct table_cell cell = {.style = style ? style : column->style}, *stored = NULL;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&cell.text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        table->failed = true;
        return;
    }

    utf8_sanitize(cell.text);
    if (table->is_streamed)
        print_cell(table, column, 0, cell);
    else if ((stored = APPEND(table->cells, table->cell_count)))
        *stored = cell;
    else
        table->failed = true;
    if (!stored)
        free(cell.text);
}

void table_add_cells(struct text_table *table, const char *const *texts)
{
    for (; *texts; texts++)
        table_add_cell(table, NULL, "%s", *texts);
}

void table_end_row(struct text_table *table)
{
    while (table->next_column < table->column_count)
        table_add_cell(table, NULL, "%s", "");
    table->next_column = 0;
    if (table->is_streamed)
        end_line(table);
}

void table_print_headings(struct text_table *table)
{
    for (size_t i = 0; i < table->column_count; i++)
        table_add_cell(table, SGR_DIM, "%s", table->columns[i].heading);
    table_end_row(table);
}

/* NULL stands for the headings. */
static void print_row(struct text_table *table, const int *widths, const struct table_cell *cells)
{
    for (size_t i = 0; i < table->column_count; i++) {
        struct table_cell heading = {(char *)table->columns[i].heading, SGR_DIM};
        if (widths[i] > 0)
            print_cell(table, &table->columns[i], widths[i], cells ? cells[i] : heading);
    }
    end_line(table);
}

int table_finish(struct text_table *table)
{
    size_t columns = table->column_count;
    int *widths = table->failed ? NULL : calloc(columns, sizeof *widths);
    int status = widths ? 0 : fail_no_memory();
    for (size_t i = 0; widths && i < table->cell_count; i++) {
        int width = width_of(table->cells[i].text);
        widths[i % columns] = MAX(widths[i % columns], width);
    }
    if (widths && table->cell_count > 0 && table->columns->heading)
        print_row(table, widths, NULL);
    for (size_t i = 0; widths && i < table->cell_count; i += columns)
        print_row(table, widths, &table->cells[i]);

    while (table->cell_count > 0)
        free(table->cells[--table->cell_count].text);
    free(table->cells);
    table->cells = NULL;
    free(widths);
    return status;
}
