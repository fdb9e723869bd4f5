/* The text report of `prony profile`. */
#include "base/clock.h"
#include "base/text.h"
#include "output/notice.h"
#include "output/table.h"
#include "profile/formats.h"
#include "profile/ranking.h"
#include "symbols/demangle.h"
#include "util/alloc.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { ROWS = 15, FIGURE_WIDTH = 9, SHARE_WIDTH = 6 };

static struct value_text figure(const struct profile *profile, enum weight weight, double value)
{
    struct value_text amount = {"-"};
    if (profile_has_weight(profile, weight))
        text_format(amount.text, sizeof amount.text, "%s%s", weight_kinds[weight].mark,
                    format_value(value, weight_kinds[weight].unit).text);
    return amount;
}

static void print_totals(FILE *stream, const struct profile *profile)
{
    print_styled(stream, SGR_BOLD, "\n%s", profile->subject);
    fprintf(stream, ", for %s\n\n", format_value(seconds_of(profile->wall_ns), "s").text);
    struct text_table table = report_table(stream);
    for (enum weight weight = 0; weight < WEIGHT_COUNT; weight++) {
        char *remark = weight_remark(profile, weight);
        TABLE_ADD_CELLS(&table, weight_kinds[weight].title,
                        figure(profile, weight, total_weight(profile, weight)).text, "");
        table_add_cell(&table, SGR_DIM, "%s", remark);
        table_end_row(&table);
        free(remark);
    }
    table_print(&table);
}

/* Ends the row with a name and a source location, which is left out if it does not fit. */
static void add_function(struct text_table *table, const struct ranking_row *row)
{
    size_t room = (size_t)(table->line_width - table->margin - table->start - 1);
    const struct function *function = row->function;
    char *name = short_name(function->name), *location = NULL;
    if (function->file && row->line)
        location = text_new("%s:%u", basename(function->file), row->line);
    else if (function->object && *name != '[')
        location = text_new("%s", basename(function->object));

    if (strlen(name) > room) {
        char *end = name + room - 2;
        while (end > name && (*end & 0xc0) == 0x80) /* a UTF-8 continuation byte */
            end--;
        memcpy(end, "..", sizeof "..");
    }
    bool fits = location && strlen(name) + 2 + strlen(location) <= room;
    TABLE_ADD_ROW(table, name, fits ? location : "");
    free(name);
    free(location);
}

static void print_rows(FILE *stream, const struct profile *profile, const struct ranking *ranking)
{
    double whole = total_weight(profile, ranking->weight);
    struct table_column columns[WEIGHT_COUNT + 4] = {{"self", ALIGN_RIGHT, SHARE_WIDTH},
                                                     {"total", ALIGN_RIGHT, SHARE_WIDTH}};
    size_t count = 2;

    /* A narrow terminal has room only for the weight that was asked for. */
    bool shown[WEIGHT_COUNT];
    for (enum weight weight = 0; weight < WEIGHT_COUNT; weight++) {
        shown[weight] = weight == ranking->weight ||
                        (profile_has_weight(profile, weight) && line_width(stream) >= 90);
        if (shown[weight])
            columns[count++] =
                (struct table_column){weight_kinds[weight].name, ALIGN_RIGHT, FIGURE_WIDTH};
    }
    char *heading = text_new("function, by %s", weight_kinds[ranking->weight].name);
    columns[count++] = (struct table_column){heading, ALIGN_NONE};
    columns[count++] = (struct table_column){"", .style = SGR_DIM};
    struct text_table table = table_new(stream, 2, columns, count, true);
    table_print_headings(&table);

    const struct ranking_row *end = ranking->rows + MIN(ranking->count, ROWS);
    for (const struct ranking_row *row = ranking->rows; row < end && row->self[WEIGHT_TIME] > 0;
         row++) {
        TABLE_ADD_CELLS(&table, format_value(100 * row->self[ranking->weight] / whole, "%").text,
                        format_value(100 * row->total[ranking->weight] / whole, "%").text);
        for (enum weight weight = 0; weight < WEIGHT_COUNT; weight++)
            if (shown[weight])
                TABLE_ADD_CELLS(&table, figure(profile, weight, row->self[weight]).text);
        add_function(&table, row);
    }
    free(heading);
}

static void print_changes(FILE *stream, const struct ranking *ranking)
{
    static const struct table_column columns[] = {
        {"added", ALIGN_RIGHT, FIGURE_WIDTH},    {"time", ALIGN_RIGHT, FIGURE_WIDTH},
        {"baseline", ALIGN_RIGHT, FIGURE_WIDTH}, {"change", ALIGN_RIGHT, FIGURE_WIDTH},
        {"function, by time added", ALIGN_NONE}, {"", .style = SGR_DIM}};
    struct text_table table = STREAMED_TABLE(stream, 2, columns);
    table_print_headings(&table);
    const struct ranking_row *row = ranking->rows, *end = row + ranking->count;
    for (size_t shown = 0; row < end && shown < ROWS; row++) {
        double now_s = row->self[WEIGHT_TIME], then_s = row->baseline_s;
        if (now_s == 0 && then_s == 0)
            continue;
        TABLE_ADD_CELLS(&table, format_value(round(1e6 * (now_s - then_s)) / 1e6, "s").text,
                        format_value(now_s, "s").text, format_value(then_s, "s").text);
        table_add_cell(&table, NULL, then_s > 0 ? "%+.0f%%" : "new", 100 * (now_s / then_s - 1));
        add_function(&table, row);
        shown++;
    }
}

void top_functions_print(FILE *stream, const struct profile *profile, const char *path)
{
    struct ranking ranking = rank_functions(profile);
    print_totals(stream, profile);
    fputs(ranking.count > 0 ? "\n" : "", stream);
    if (ranking.count > 0 && profile->baseline)
        print_changes(stream, &ranking);
    else if (ranking.count > 0)
        print_rows(stream, profile, &ranking);
    free(ranking.rows);

    json_t *warnings = profile_warnings(profile);
    fputs(json_array_size(warnings) ? "\n" : "", stream);
    print_warnings(stream, 2, warnings);
    json_decref(warnings);
    if (path)
        print_styled(stream, NULL, "\n  Saved in %s\n", path);
}
